package main

import (
	"strings"
	"testing"
)

func TestAggregatesInEachFormat(t *testing.T) {
	data := write(t, "t.csv", "k,g,x\n-3,=a,1\n-3,=a,2\n4,-5,\n")
	for format, want := range map[string]string{
		"csv":  "k,g,sum(x)\n-3,'=a,3\n4,'-5,\n",
		"text": " k   g  sum(x)\n-3  =a       3\n 4  -5      NA\n",
		"json": `{"columns":["k","g","sum(x)"],"rows":[[-3,"=a",3],[4,"-5",null]]}`,
	} {
		_, got, stderr := cofactor(t, "aggregate", "sum(x)", "--by", "k, g", "--data", data, "--format", format)
		if format == "json" {
			got = strings.Join(strings.Fields(got), "")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q %s", format, got, want, stderr)
		}
	}
}

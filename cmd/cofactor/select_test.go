//go:build linux

package main

import "testing"

func TestSelectAndPCAKeepTheirFlagsOnACluster(t *testing.T) {
	c := newCluster(t).serve()
	c.hire(2, "")
	for _, job := range [][]string{
		{"select", "units ~ price + promo + rain + floor_area + region + sin(floor_area)", "--method", "forward", "--criterion", "aic"},
		{"pca", "~ units + price + rain", "--scale", "--rank", "2"},
	} {
		job = append(job, "--job", shopJob, "--format", "json")
		_, want, _ := cofactor(t, job...)
		sameAnswer(t, c.client(job...).output(), want)
	}
}

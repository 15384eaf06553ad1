package table

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// FloatWord returns a word that equal floats, and no others, share.
func FloatWord(x float64) int64 { return int64(math.Float64bits(x + 0)) }

// Spell writes an uncoded value, given as its integer or its [FloatWord].
func Spell(t Type, word int64) string {
	switch {
	case t == Bool:
		return strconv.FormatBool(word != 0)
	case t == Float:
		x := math.Float64frombits(uint64(word))
		if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e21) {
			return strconv.FormatFloat(x, 'g', -1, 64)
		}
		return strconv.FormatFloat(x, 'f', -1, 64)
	case t == Date:
		return Time(t, word).Format("2006-01-02")
	case Temporal(t):
		return Time(t, word).Format("2006-01-02 15:04:05.999999999")
	}
	return strconv.FormatInt(word, 10)
}

// CompareDigits orders whole numbers that are spelt without leading zeros.
func CompareDigits(a, b string) int {
	byMagnitude := cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	switch x, y := strings.HasPrefix(a, "-"), strings.HasPrefix(b, "-"); {
	case x && y:
		return -byMagnitude
	case x:
		return -1
	case y:
		return 1
	}
	return byMagnitude
}

// CompareSpelt orders two values of type t by their spellings: text by its
// bytes, and the rest by value.
func CompareSpelt(t Type, a, b string) int {
	switch t {
	case Int, BigInt:
		return CompareDigits(a, b)
	case Float:
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Compare(x, y)
	}
	return strings.Compare(a, b)
}

// Package dd is double-double arithmetic: a number is the unevaluated sum of
// two float64s, which carries about 32 decimal digits.
package dd

import (
	"math"
	"math/big"
)

// Float is Hi + Lo. It is normal when Hi is that sum rounded; every operation
// here takes and returns normal values.
type Float struct{ Hi, Lo float64 }

// From returns x exactly.
func From(x float64) Float { return Float{Hi: x} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	s := a + b
	v := s - a
	return Float{s, (a - (s - v)) + (b - v)}
}

// Product returns a·b exactly, barring underflow.
func Product(a, b float64) Float {
	p := float64(a * b) // The conversion keeps the compiler from fusing this into a later sum.
	return Float{p, math.FMA(a, b, -p)}
}

// ordered returns a + b exactly, given |a| ≥ |b|.
func ordered(a, b float64) Float {
	s := a + b
	return Float{s, b - (s - a)}
}

// Normal returns x as a normal value.
func (x Float) Normal() Float { return Sum(x.Hi, x.Lo) }

// Neg returns -x.
func (x Float) Neg() Float { return Float{-x.Hi, -x.Lo} }

// Add returns x + y.
func (x Float) Add(y Float) Float {
	s, t := Sum(x.Hi, y.Hi), Sum(x.Lo, y.Lo)
	s = ordered(s.Hi, s.Lo+t.Hi)
	return ordered(s.Hi, s.Lo+t.Lo)
}

// Sub returns x - y.
func (x Float) Sub(y Float) Float { return x.Add(y.Neg()) }

// Mul returns x·y.
func (x Float) Mul(y Float) Float {
	p := Product(x.Hi, y.Hi)
	return ordered(p.Hi, p.Lo+(x.Hi*y.Lo+x.Lo*y.Hi))
}

// Div returns x/y.
func (x Float) Div(y Float) Float {
	q := x.Hi / y.Hi
	return ordered(q, x.Sub(y.Mul(From(q))).Hi/y.Hi)
}

// Pow returns xⁿ for n ≥ 0.
func (x Float) Pow(n int) Float {
	r := From(1)
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			r = r.Mul(x)
		}
		x = x.Mul(x)
	}
	return r
}

// Int returns the integer nearest to a finite x.
func (x Float) Int() *big.Int {
	whole := math.Round(x.Hi)
	hi, _ := big.NewFloat(whole).Int(nil)
	lo, _ := big.NewFloat(math.Round(x.Hi - whole + x.Lo)).Int(nil)
	return hi.Add(hi, lo)
}

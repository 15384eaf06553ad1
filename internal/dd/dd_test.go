package dd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exact(x Float) *big.Rat {
	r := new(big.Rat).SetFloat64(x.Hi)
	return r.Add(r, new(big.Rat).SetFloat64(x.Lo))
}

// The answers are exact rationals, and tolerances are relative, in units of 2⁻¹⁰⁶.
func TestArithmetic(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		near := func(x float64) Float { return Sum(x, x*r.NormFloat64()*0x1p-53) }
		a, b := math.Ldexp(r.NormFloat64(), r.IntN(80)-40), math.Ldexp(r.NormFloat64(), r.IntN(80)-40)
		x, y, twin := near(a), near(b), near(a)
		square := new(big.Rat).Mul(exact(x), exact(x))
		for _, c := range []struct {
			name      string
			got       Float
			want      *big.Rat
			tolerance float64
		}{
			{"Sum", Sum(a, b), new(big.Rat).Add(exact(From(a)), exact(From(b))), 0},
			{"Product", Product(a, b), new(big.Rat).Mul(exact(From(a)), exact(From(b))), 0},
			{"Add", x.Add(y), new(big.Rat).Add(exact(x), exact(y)), 4},
			{"Sub, cancelling", x.Sub(twin), new(big.Rat).Sub(exact(x), exact(twin)), 4},
			{"Mul", x.Mul(y), new(big.Rat).Mul(exact(x), exact(y)), 8},
			{"Div", x.Div(y), new(big.Rat).Quo(exact(x), exact(y)), 16},
			{"Pow", x.Pow(3), square.Mul(square, exact(x)), 16},
		} {
			miss, _ := new(big.Rat).Sub(exact(c.got), c.want).Float64()
			if math.Abs(miss) > c.tolerance*0x1p-106*math.Abs(c.got.Hi) || c.got != c.got.Normal() {
				t.Fatalf("seed %d: %s gives %v, which is off by %g or not normal", seed, c.name, c.got, miss)
			}
		}
	}
}

func TestInt(t *testing.T) {
	for x, want := range map[Float]string{{-2.6, 0}: "-3", {3, -1e-20}: "3", {1 << 64, -1}: "18446744073709551615", {1 << 53, 0.75}: "9007199254740993"} {
		if got := x.Int().String(); got != want {
			t.Errorf("%v: got %s, want %s", x, got, want)
		}
	}
}

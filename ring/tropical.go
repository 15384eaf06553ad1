package ring

import "math"

// MinPlus finds the least sum, and MaxPlus the greatest.
var (
	MinPlus = register(&Semiring{Name: "min-plus", Zero: math.Inf(1), One: 0, Plus: func(a, b float64) float64 { return min(a, b) }, Times: plus})
	MaxPlus = register(&Semiring{Name: "max-plus", Zero: math.Inf(-1), One: 0, Plus: func(a, b float64) float64 { return max(a, b) }, Times: plus})
)

func plus(a, b float64) float64 { return a + b }

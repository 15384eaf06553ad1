package ring

// Boolean finds whether any row meets all of some conditions. True is one.
var Boolean = register(&Semiring{
	Name: "boolean", Zero: 0, One: 1,
	Plus: func(a, b float64) float64 { return max(a, b) }, Times: func(a, b float64) float64 { return min(a, b) },
})

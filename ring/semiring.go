package ring

// A Semiring is a way to add and multiply numbers in which multiplication
// distributes over addition, so that a sum of products can be pushed past a join.
type Semiring struct {
	Name string
	// Zero is also what a missing value counts as.
	Zero, One float64
	// Both are nil in [SumProduct], whose arithmetic the kernels do.
	Plus, Times func(a, b float64) float64
}

// Semirings holds each by its name.
var Semirings = map[string]*Semiring{}

func register(s *Semiring) *Semiring {
	Semirings[s.Name] = s
	return s
}

// SumProduct is ordinary arithmetic.
var SumProduct = register(&Semiring{Name: "sum-product", Zero: 0, One: 1})

package coordinator

// Options are the flags that only some commands have. Each may be left zero.
type Options struct {
	// Weights is an expression, as lm's weights.
	Weights string `json:",omitempty"`
	// Vcov is iid, hc1 or cluster:COLUMN.
	Vcov string `json:",omitempty"`
	// By lists the expressions to group by, between commas.
	By string `json:",omitempty"`
	// Test is the condition on the rows that are held out.
	Test string `json:",omitempty"`

	// Penalty is a number, or cv. Raw penalises the columns as they are, unstandardised.
	Penalty string  `json:",omitempty"`
	L1Ratio float64 `json:",omitempty"`
	Raw     bool    `json:",omitempty"`
	// Solver is direct or adagrad.
	Solver string `json:",omitempty"`
	// Seed deals the rows to folds.
	Seed int64 `json:",omitempty"`

	// Method is best, forward or backward, and Criterion is bic, aic or cv: see [Select].
	Method    string `json:",omitempty"`
	Criterion string `json:",omitempty"`

	// Rank and Scale are those of [PCA].
	Rank  int  `json:",omitempty"`
	Scale bool `json:",omitempty"`
}

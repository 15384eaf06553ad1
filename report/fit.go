package report

import (
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/cofactor/cofactor/coordinator"
)

// Fit writes a fitted model. CSV holds its coefficients alone.
func Fit(w io.Writer, format Format, r *coordinator.Result) error {
	switch format {
	case JSON:
		return writeJSON(w, newFitJSON(r))
	case CSV:
		rows := [][]string{{"term", "estimate", "std_error", "statistic", "p_value"}}
		for _, c := range newFitJSON(r).Coefficients {
			rows = append(rows, []string{c.Term, c.Estimate.String(), c.StdError.String(), c.Statistic.String(), c.PValue.String()})
		}
		return writeCSV(w, rows)
	}
	_, err := io.WriteString(w, fitText(r))
	return err
}

type fitJSON struct {
	Model            string            `json:"model"`
	Formula          string            `json:"formula"`
	Rows             *big.Int          `json:"rows"`
	DFResidual       *big.Int          `json:"df_residual"`
	Sigma            number            `json:"sigma"`
	RSquared         number            `json:"r_squared"`
	AdjustedRSquared number            `json:"adj_r_squared"`
	DFModel          int               `json:"df_model"`
	F                number            `json:"f_statistic"`
	FPValue          number            `json:"f_p_value"`
	Vcov             string            `json:"vcov"`
	Coefficients     []coefficientJSON `json:"coefficients"`
	Tables           []tableJSON       `json:"tables"`
	Warnings         []string          `json:"warnings"`
}

type coefficientJSON struct {
	Term      string `json:"term"`
	Estimate  number `json:"estimate"`
	StdError  number `json:"std_error"`
	Statistic number `json:"statistic"`
	PValue    number `json:"p_value"`
}

func newFitJSON(r *coordinator.Result) fitJSON {
	coefficients := make([]coefficientJSON, len(r.Coefficients))
	for i, c := range r.Coefficients {
		coefficients[i] = coefficientJSON{c.Term, number(c.Estimate), number(c.StdError), number(c.Statistic), number(c.PValue)}
	}
	return fitJSON{
		"linear", r.Formula, r.Rows, r.DFResidual, number(r.Sigma), number(r.RSquared), number(r.AdjustedRSquared),
		r.DFModel, number(r.F), number(r.FPValue), "iid", coefficients, tablesJSON(r.Census, false), append([]string{}, r.Warnings...),
	}
}

func fitText(r *coordinator.Result) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Linear model: %s\n\nCoefficients:", Printable(r.Formula))
	if aliased := len(r.Coefficients) - r.Rank; aliased > 0 {
		fmt.Fprintf(&b, " (%d not defined because of singularities)", aliased)
	}
	b.WriteString("\n")
	rows := [][]string{{"", "Estimate", "Std. Error", "t value", "Pr(>|t|)", ""}}
	for _, c := range r.Coefficients {
		rows = append(rows, []string{c.Term, digits(c.Estimate, 6), digits(c.StdError, 4), digits(c.Statistic, 4), pValue(c.PValue), stars(c.PValue)})
	}
	align(&b, rows, 1)
	b.WriteString("---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1\n\n")
	fmt.Fprintf(&b, "Residual standard error: %s on %s degrees of freedom (iid errors)\n", digits(r.Sigma, 4), comma(r.DFResidual))
	if r.DFModel > 0 {
		fmt.Fprintf(&b, "Multiple R-squared: %s,  Adjusted R-squared: %s\n", digits(r.RSquared, 4), digits(r.AdjustedRSquared, 4))
		fmt.Fprintf(&b, "F-statistic: %s on %d and %s DF,  p-value: %s\n", digits(r.F, 4), r.DFModel, comma(r.DFResidual), pValue(r.FPValue))
	}
	b.WriteString("\n")
	censusText(&b, r.Census)
	return b.String()
}

func pValue(p float64) string {
	if p < 2e-16 {
		return "< 2e-16"
	}
	return digits(p, 3)
}

func stars(p float64) string {
	switch {
	case p < 0.001:
		return "***"
	case p < 0.01:
		return "** "
	case p < 0.05:
		return "*  "
	case p < 0.1:
		return ".  "
	}
	return ""
}

package coordinator

import "testing"

// shopJob is a job over the example's whole join.
func shopJob(formula string, o Options) Job {
	return Job{Formula: formula, Options: o, Data: []string{"../examples/shop"}, From: "sales JOIN items USING (item) JOIN stores USING (store) JOIN weather USING (store, day)"}
}

func TestComponentsAreThoseOfPrcomp(t *testing.T) {
	// From prcomp on the merged tables, in R 4: sdev², and the second component, whose sign R leaves open.
	for _, c := range []struct {
		job               Job
		variances, second []float64
	}{
		{shopJob("~ units + price + rain", Options{}), []float64{55.7945105444, 10.3026733712, 4.6049039517}, []float64{0.076038722498, -0.10495434532, 0.991565781015}},
		{shopJob("~ units + price + rain", Options{Scale: true, Rank: 2}), []float64{1.57145082104, 0.97254248517}, []float64{0.063021770665, -0.32404485932, 0.94394024470}},
		{shopJob("~ units + I(price * 1e9) + rain", Options{}), []float64{6.6675251488e+18, 39.115641245, 10.149551768}, nil},
	} {
		matrix, err := Scan(t.Context(), shopJob("units ~ region + I(price * 1e9) + rain + price", Options{}))
		if err != nil {
			t.Fatal(err)
		}
		for _, find := range []func(Job) (*Components, error){matrix.PCA, func(job Job) (*Components, error) { return PCA(t.Context(), job) }} {
			got, err := find(c.job)
			if err != nil || len(got.Components) != len(c.variances) {
				t.Fatalf("%s: got %+v, %v", c.job.Formula, got, err)
			}
			near(t, "the mean", got.Means[0], 27.5840707965, 1e-10)
			for k, want := range c.variances {
				near(t, "a variance", got.Components[k].Variance, want, 1e-9)
			}
			for j, want := range c.second {
				near(t, "a loading", got.Components[1].Loadings[j], want, 1e-9)
			}
		}
	}
}

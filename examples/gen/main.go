// Gen writes the tables of the shop example.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

const stores, items, days, sales = 8, 60, 120, 3000

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	files := map[string][]byte{}
	line := func(table, format string, args ...any) {
		files[table] = fmt.Appendf(files[table], format+"\n", args...)
	}
	date := func(day int) string { return time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }

	regions, lifts := []string{"east", "north", "south", "west"}, []float64{0, -3, 2, 5}
	line("stores", "store,region,floor_area")
	var areas [stores]float64
	for s := range areas {
		areas[s] = float64(200 + 10*random.IntN(60))
		line("stores", "%d,%s,%g", s+1, regions[s%4], areas[s])
	}
	line("items", "item,price")
	var prices [items]float64
	for i := range prices {
		prices[i] = float64(100+random.IntN(900)) / 100
		line("items", "A%02d,%.2f", i+1, prices[i])
	}
	line("weather", "store,day,rain")
	var rain [stores][days]float64
	for s := range rain {
		for d := range days {
			if rain[s][d] = float64(max(0, random.IntN(200)-100)) / 10; random.IntN(50) > 0 {
				line("weather", "%d,%s,%g", s+1, date(d), rain[s][d])
			}
		}
	}
	line("sales", "day,store,item,promo,units")
	for row := range sales {
		d, s, i, promo := row*days/sales, random.IntN(stores), random.IntN(items), random.IntN(5)/4
		units := 30 - 1.5*prices[i] + 6*float64(promo) - 0.4*rain[s][d] + 0.01*areas[s] + lifts[s%4] + 4*random.NormFloat64()
		line("sales", "%s,%d,A%02d,%d,%g", date(d), s+1, i+1, promo, math.Round(max(0, units)))
	}
	for table, text := range files {
		if err := os.WriteFile("shop/"+table+".csv", text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

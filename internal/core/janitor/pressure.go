package janitor

import "github.com/toolpool-dev/toolpool/internal/core/store"

// Levels of pressure.
const (
	// Full is where a pool refuses new calls.
	Full = 1.0
	// Crowded is where it trims finished calls whatever their age, aiming for roomy.
	Crowded = 0.7
	roomy   = 0.5
)

// Pressure says how near a pool is to Full. Calls may take a quarter of the budget and all else
// with them four fifths, which leaves room for the results of the calls that were accepted.
func Pressure(e store.Extent, budget int64) float64 {
	return max(float64(e.CallBytes)/0.25, float64(e.Bytes)/0.8) / float64(budget)
}

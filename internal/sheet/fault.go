package sheet

import (
	"fmt"
	"strings"
)

// Fault is what is wrong with a file, and where.
type Fault struct {
	Row     int    `json:"row,omitempty" doc:"As a spreadsheet numbers it. Absent for a fault of the whole file."`
	Column  string `json:"column,omitempty"`
	Message string `json:"message"`
}

func (f Fault) Error() string {
	var place []string
	if f.Row > 0 {
		place = append(place, fmt.Sprintf("row %d", f.Row))
	}
	if f.Column != "" {
		place = append(place, "column "+f.Column)
	}
	return strings.TrimPrefix(strings.Join(place, ", ")+": "+f.Message, ": ")
}

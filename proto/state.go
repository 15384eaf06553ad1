package proto

import "strings"

// Word returns the state as users see it.
func (s State) Word() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATE_")) }

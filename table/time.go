package table

import (
	"bytes"
	"time"
)

// TicksPerDay returns how many units of a temporal type make a day.
func TicksPerDay(t Type) int64 {
	switch t {
	case Timestamp:
		return 86400e6
	case TimestampNanos:
		return 86400e9
	}
	return 1
}

// Time returns the instant that a temporal value stands for, in UTC.
func Time(t Type, value int64) time.Time {
	switch t {
	case Timestamp:
		return time.UnixMicro(value).UTC()
	case TimestampNanos:
		return time.Unix(0, value).UTC()
	}
	return time.Unix(value*86400, 0).UTC()
}

// ParseTime reads YYYY-MM-DD as a Date, or that and a time of day, as in RFC 3339
// or SQL, as a Timestamp. For anything else it returns Text.
func ParseTime(s []byte) (int64, Type) {
	if len(s) < 10 || s[4] != s[7] || s[4] != '-' && s[4] != '/' {
		return 0, Text
	}
	century, year, month, day := twoDigits(s), twoDigits(s[2:]), twoDigits(s[5:]), twoDigits(s[8:])
	if century|year|month|day < 0 {
		return 0, Text
	}
	date := time.Date(100*century+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && date.Day() != day {
		return 0, Text
	}
	if len(s) == 10 {
		return date.Unix() / 86400, Date
	}
	micros, ok := timeOfDay(s[11:])
	if !ok || s[10] != ' ' && s[10] != 'T' {
		return 0, Text
	}
	return date.UnixMicro() + micros, Timestamp
}

// twoDigits returns -1 unless s starts with two digits.
func twoDigits(s []byte) int {
	if len(s) < 2 || s[0]-'0' > 9 || s[1]-'0' > 9 {
		return -1
	}
	return int(s[0]-'0')*10 + int(s[1]-'0')
}

// timeOfDay reads HH:MM[:SS[.fraction]][zone] as microseconds from midnight UTC.
func timeOfDay(s []byte) (micros int64, ok bool) {
	if len(s) < 5 || s[2] != ':' {
		return 0, false
	}
	hour, minute, second := twoDigits(s), twoDigits(s[3:]), 0
	if s = s[5:]; len(s) >= 3 && s[0] == ':' {
		second, s = twoDigits(s[1:]), s[3:]
		if len(s) > 1 && s[0] == '.' {
			s = s[1:]
			for unit := int64(1e5); len(s) > 0 && s[0]-'0' <= 9; s, unit = s[1:], unit/10 {
				micros += unit * int64(s[0]-'0')
			}
		}
	}
	east, ok := zone(bytes.TrimLeft(s, " "))
	micros += int64(hour*3600+(minute-east)*60+second) * 1e6
	return micros, ok && uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

// zone reads Z, UTC, ±HH, ±HHMM, ±HH:MM or nothing as minutes east of UTC.
func zone(s []byte) (east int, ok bool) {
	if len(s) == 0 || string(s) == "Z" || string(s) == "UTC" {
		return 0, true
	}
	hours, minutes := twoDigits(s[1:]), 0
	if len(s) == 5 || len(s) == 6 && s[3] == ':' {
		minutes = twoDigits(s[len(s)-2:])
	} else if len(s) != 3 {
		return 0, false
	}
	if east = 60*hours + minutes; s[0] == '-' {
		east = -east
	}
	return east, (s[0] == '+' || s[0] == '-') && uint(hours) < 24 && uint(minutes) < 60
}

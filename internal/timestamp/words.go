package timestamp

import (
	"slices"
	"strings"
	"time"
)

// dayParts gives the first of the twelve hours that a word beside a clock can mean.
var dayParts = map[string]int{
	"am": 0, "vorm": 0, "morgens": 0, "vormittags": 0, "上午": 0, "凌晨": 0, "清晨": 0, "早上": 0, "午前": 0, "오전": 0, "ص": 0,
	"pm": 12, "nachm": 12, "abends": 12, "nachmittags": 12, "下午": 12, "傍晚": 12, "晚上": 12, "午後": 12, "오후": 12, "م": 12,
	"mittags": 6, "中午": 6, "nachts": 18,
}

// zones gives hours east of UTC. BST, CST and IST are left out: each names several zones.
var zones = map[string]int{
	"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
	"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
}

// months are in English, German, French, Spanish, Portuguese, Italian and Dutch.
var months = [12][]string{
	{"january", "januar", "janvier", "enero", "janeiro", "gennaio", "januari"},
	{"february", "février", "febrero", "fevereiro", "febbraio", "februari"},
	{"march", "märz", "mars", "marzo", "março", "maart", "mrt"},
	{"april", "avril", "abril", "aprile"},
	{"may", "mai", "mayo", "maio", "maggio", "mei"},
	{"june", "juin", "junio", "junho", "giugno"},
	{"july", "juillet", "julio", "julho", "luglio"},
	{"augustus", "août", "agosto"},
	{"september", "septembre", "septiembre", "setembro", "settembre"},
	{"october", "oktober", "octobre", "octubre", "outubro", "ottobre"},
	{"november", "novembre", "noviembre", "novembro"},
	{"december", "dezember", "décembre", "diciembre", "dezembro", "dicembre"},
}

// monthNamed returns the month that word alone can stand for, or 0.
func monthNamed(word string) (month int) {
	for i, names := range months {
		if slices.ContainsFunc(names, func(name string) bool { return abbreviates(word, name) }) {
			if month != 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

func isFiller(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, strings.ToLower(d.String())) {
			return true
		}
	}
	return strings.Contains(" on at of the st nd rd th t de à às um om uhr kl klo г 年 月 日 년 월 일 ", " "+word+" ")
}

func abbreviates(word, name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) }

package english

import (
	"slices"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "",
		"Zoë’s CAFÉ in Łódź":             "zoe cafe in lodz",
		"Zoe\u0308 Straße":               "zoe strasse",
		"I don't, can’t, won't; we'd've": "i do not can not will not we",
		"O'Brien's":                      "obrien brien",
		"the dogs' bowls":                "the dogs bowls",
		"QX-7 runs v2.5.":                "qx qx7 7 runs 2.5 v2.5",
		"$1,200 in 2019, 1,2":            "1200 in 2019 1 2",
		"Wi-Fi e-mail":                   "wi wifi fi e email mail",
		"well-known 3-4":                 "well known 3 4",
		"tea☕️time 👍🏽":                   "tea ☕ time 👍",
		"ＡＢＣ１２ Acme™":                    "abc12 acme",
		"Привет, ΚΌΣΜΟΣ":                 "привет κοσμοσ",
		"नमस्ते दुनिया":                  "नमस्ते दुनिया",
		"去北京abc":                         "去 去北 北 北京 京 abc",
		"ガラス、の":                          "ガラ ラス の",
		"bad\xffbyte":                    "bad byte",
	} {
		if got := strings.Join(Words(text), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTerms(t *testing.T) {
	const text, want = "The children went running with their wives in May 2021", "child go run wife may 2021"
	if got := strings.Join(Terms(text), " "); got != want {
		t.Errorf("Terms(%q) = %q, want %q", text, got, want)
	}
}

func TestEveryTermOfAQueryIsFound(t *testing.T) {
	for query, text := range map[string]string{
		"qx7": "Order a QX-7.", "QX 7": "Order a QX-7.", "QX-7": "the qx-7's lid", "2.5": "on v2.5 now",
		"buy knife": "She bought knives", "goes": "gone", "Sao Tome": "São Tomé", "猫": "我的猫很胖", "图书馆": "我在图书馆工作",
		"ラーメン": "昨日ﾗｰﾒﾝを食べた", "서울": "나는 서울에서 산다", "แมว": "ฉันรักแมวมาก", "كتب": "كَتَبَ", "🎻": "my 🎻!",
	} {
		wanted, held := Terms(query), Terms(text)
		if len(wanted) == 0 || slices.ContainsFunc(wanted, func(term string) bool { return !slices.Contains(held, term) }) {
			t.Errorf("terms %q of %q are not all among %q", wanted, query, held)
		}
	}
}

func TestEstimateTokens(t *testing.T) {
	for text, want := range map[string]int{"": 0, "a": 1, "twelve chars": 3, "北京大学": 4, "мира": 2} {
		if got := EstimateTokens(text); got != want {
			t.Errorf("EstimateTokens(%q) = %d, want %d", text, got, want)
		}
	}
}

func BenchmarkTerms(b *testing.B) {
	const turn = "I finally repotted the lemon trees on Saturday, and my neighbour's children helped to carry them upstairs."
	b.SetBytes(int64(len(turn)))
	for b.Loop() {
		Terms(turn)
	}
}

package locomo_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/locomo"
)

func ExampleRead() {
	samples, err := locomo.Read(bytes.NewReader(locomo.Sample()))
	if err != nil {
		log.Fatal(err)
	}
	c := samples[0].Cases[1]
	fmt.Println(c.ID, c.Gold.Category.Name)
	fmt.Println(c.Question.Text, c.Gold.Answer, c.Gold.Turns)
	// Output:
	// sample:1 temporal
	// When did Marisol have her first cello lesson? 10 February 2024 [D1:11]
}

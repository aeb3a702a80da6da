package importer_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/evimem-go/evimem/importer"
)

func Example() {
	export := `03/04/22, 09:15 - Ana: The spare key is under the blue pot.
03/04/22, 09:16 - Ben: <Media omitted>
05/04/22, 21:40 - Ben: Found it!`

	chat, err := importer.Read(strings.NewReader(export), importer.Options{DateOrder: importer.DayFirst})
	if err != nil {
		log.Fatal(err)
	}
	// A memory's Add takes chat.Turns as they are.
	for _, turn := range chat.Turns {
		fmt.Println(turn.ID, turn.Session, turn.Speaker+":", turn.Text)
	}
	fmt.Println(chat.Format, chat.Skipped)
	// Output:
	// 46caa6a3906445f5 2022-04-03 Ana: The spare key is under the blue pot.
	// 1aa5f715861d6436 2022-04-05 Ben: Found it!
	// WhatsApp [media without words: 1 (line 2)]
}

package cli

import (
	"fmt"
	"os"

	"github.com/joho/godotenv"

	"github.com/evimem-go/evimem/internal/textfile"
)

// loadDotEnv adds a file's variables to the environment, unless they are set already.
func loadDotEnv(path string) error {
	// Python users often keep a virtual environment in a folder of this name.
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return nil //nolint:nilerr // the file is optional
	}
	content, err := textfile.ReadFile(path)
	if err != nil {
		return err
	}
	variables, err := godotenv.Unmarshal(textfile.Tidy(content))
	if _, nameless := variables[""]; err != nil || nameless {
		// The parser's message quotes the file, which holds keys.
		return fmt.Errorf("%s cannot be read: each line must be NAME=value, with any quotes closed", path)
	}
	for name, value := range variables {
		if _, set := os.LookupEnv(name); set {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %s: %w", path, name, err)
		}
	}
	return nil
}

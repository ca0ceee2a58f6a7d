package config_test

import (
	"os"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/config"
)

func TestLoadEnv(t *testing.T) {
	want := map[string]string{"TEST_A": "é b", "TEST_B": "$X#1", "TEST_SET": "mine", "TEST_EMPTY": ""}
	for name, value := range want {
		t.Setenv(name, value)
	}
	for _, name := range []string{"TEST_A", "TEST_B"} {
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	write(t, ".env", "\uFEFFTEST_A = é b # note\r\n\r\n# note\rexport TEST_B='$X#1'\r\nTEST_SET=file\r\nTEST_EMPTY=file")
	if err := config.LoadEnv(); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got := os.Getenv(name); got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
}

func TestLoadEnvNeedsNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := config.LoadEnv(); err != nil {
		t.Error(err)
	}
	if err := os.Mkdir(".env", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := config.LoadEnv(); err != nil {
		t.Errorf("a folder named .env gave %v", err)
	}
}

func TestLoadEnvNamesTheLineAndQuotesNothing(t *testing.T) {
	for _, bad := range []string{"sk-secret\nC=1\n", "secret", "B=\"secret\nC=1\n", "set B=secret\n"} {
		write(t, ".env", "A='one\ntwo'\n"+bad)
		err := config.LoadEnv()
		if want := ".env:3: expected NAME=value, with any quote closed"; err == nil || err.Error() != want {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}

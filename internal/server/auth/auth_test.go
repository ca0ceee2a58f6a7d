package auth_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
)

func TestAnExpiredLinkIsRefused(t *testing.T) {
	guard := auth.Guard{Token: "the-token"}
	link := "http://localhost/sign-in?token=" + auth.ExpiredLinkPass(guard.Token)
	if _, err := guard.Check(httptest.NewRequest(http.MethodGet, link, nil)); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("got %v", err)
	}
}

func TestLoadToken(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	made, path, err := auth.LoadToken(dir)
	if again, _, _ := auth.LoadToken(dir); err != nil || len(made) < 26 || again != made {
		t.Fatalf("got %q and then %q: %v", made, again, err)
	}
	for _, saved := range []string{"mine", "\ufeffmine\r\n", "\n mine \n\n", "\xff\xfem\x00i\x00n\x00e\x00"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, _, err := auth.LoadToken(dir); got != "mine" {
			t.Errorf("%q gives %q: %v", saved, got, err)
		}
	}
	if file, err := os.Stat(path); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("the file is %+v: %v", file, err)
	}
	if _, err := auth.ParseToken("two words"); err == nil {
		t.Error("a token with a space was taken")
	}
}

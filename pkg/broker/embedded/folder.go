package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
)

// The files of a data folder. Only the holder writes them.
const (
	storeFolder    = "jetstream"  // the server's own
	copyFolder     = "converting" // holds a store that is being encrypted
	replacedFolder = "replaced"   // the store that such a one has replaced, until it is removed

	holderLock  = "holder.lock"  // held from before the store is opened until after it is closed
	servingLock = "serving.lock" // held while the address file is true
	addressFile = "address"      // "HOST:PORT SERVER_ID"
	tokenFile   = "token"
	roomFile    = "room" // written and removed, to see whether the disk has room
)

var errNotServing = errors.New("its broker is not serving")

// folder is the absolute path of a data folder.
type folder string

func makeFolder(dir string) (folder, error) {
	if dir == "" {
		return "", errors.New("the embedded broker needs a data folder")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the data folder: %w", err)
	}
	path, err := filepath.Abs(dir)
	return folder(path), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// write replaces a file with one that only its owner can read, whatever the old one's mode.
func (f folder) write(name, line string) error {
	if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(f.path(name), []byte(line+"\n"), 0o600)
}

// readToken returns "" if the folder has no token.
func (f folder) readToken() (string, error) {
	text, err := textfile.Read(f.path(tokenFile), 64<<10)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// ensureToken returns the folder's token, and makes one if there is none.
func (f folder) ensureToken() (string, error) {
	token, err := f.readToken()
	if err != nil {
		return "", err
	}
	if token != "" { // a copy of the folder, or an editor, may have left it open to others
		return token, os.Chmod(f.path(tokenFile), 0o600)
	}
	token = rand.Text()
	return token, f.write(tokenFile, token)
}

// dial connects to the holder. A killed holder leaves its address behind, and anyone may take its
// port, so the connection counts only if that same holder is still serving once it is made.
func (f folder) dial() (net.Conn, error) {
	record, err := f.serving()
	if err != nil {
		return nil, err
	}
	address, _, _ := strings.Cut(record, " ")
	conn, err := net.DialTimeout("tcp", address, 2*time.Second)
	if err != nil {
		return nil, err
	}
	if again, err := f.serving(); err != nil || again != record {
		return nil, errors.Join(errNotServing, conn.Close())
	}
	return conn, nil
}

// serving returns the address file of a live holder.
func (f folder) serving() (string, error) {
	lock := flock.New(f.path(servingLock))
	if free, err := lock.TryRLock(); free || err != nil {
		return "", errors.Join(errNotServing, err, lock.Close())
	}
	record, err := os.ReadFile(f.path(addressFile))
	return string(record), err
}

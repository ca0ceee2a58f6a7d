package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// streamFolders matches each stream in a store, but for one that is being deleted, whose name has a dot.
const streamFolders = "*/streams/[^.]*"

// encrypt sees to it that the store is encrypted with the config's key, or not at all if there is none.
// Only the holder may call it, before it starts the server.
//
// The server converts a store in place, and loses the block that it is at if it is killed.
// So it is given a copy, which replaces the store once it is seen to hold the same.
func (f folder) encrypt(config Config) error {
	if err := f.cleanUpConversion(); err != nil {
		return err
	}
	stored, err := f.storedKey(config.keys())
	if err != nil || stored == config.Key {
		return err
	}
	// The copy would replace only the link, on another disk, and leave the old files as they are.
	if _, err := os.Readlink(f.path(storeFolder)); err == nil {
		return fmt.Errorf("cannot encrypt it, since %s in it is a link: put the real folder there, and link the whole data folder instead", storeFolder)
	}
	config.log().Info().Msg("encrypting the data folder with its new key")
	if err := f.convertCopy(keys{current: config.Key, previous: stored}); err != nil {
		return errors.Join(fmt.Errorf("cannot encrypt it, so it stays as it was: %w", err), f.cleanUpConversion())
	}
	if err := os.Rename(f.path(storeFolder), f.path(replacedFolder)); err != nil {
		err = fmt.Errorf("cannot encrypt it, so it stays as it was: %w. If %s is a volume of its own, mount the whole data folder instead", err, storeFolder)
		return errors.Join(err, f.cleanUpConversion())
	}
	err = os.Rename(filepath.Join(f.path(copyFolder), storeFolder), f.path(storeFolder))
	return errors.Join(err, f.cleanUpConversion())
}

// cleanUpConversion leaves one store, however far a conversion got: the new one if it is in place, and else the old.
func (f folder) cleanUpConversion() error {
	if _, err := os.Stat(f.path(storeFolder)); errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(f.path(replacedFolder), f.path(storeFolder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	} else if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(f.path(replacedFolder)), os.RemoveAll(f.path(copyFolder)))
}

// convertCopy fills copyFolder with a store that has the current key in place of the previous.
func (f folder) convertCopy(k keys) error {
	before, err := readStreams(string(f), keys{current: k.previous})
	if err != nil {
		return err
	}
	store := filepath.Join(f.path(copyFolder), storeFolder)
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(store, os.DirFS(f.path(storeFolder))); err != nil {
		return fmt.Errorf("it needs room for a copy of itself: %w", err)
	}
	if err := removeObstacles(store, k); err != nil {
		return err
	}
	after, err := readStreams(f.path(copyFolder), k)
	if err != nil {
		return err
	}
	if !maps.Equal(before, after) {
		return fmt.Errorf("its streams hold %v, but those of its encrypted copy %v", before, after)
	}
	if err := writeKeyCheck(store, k.current); err != nil {
		return err
	}
	return syncTree(store)
}

// removeObstacles removes the files that would keep the server from converting all of a store. None holds a message.
func removeObstacles(store string, k keys) error {
	root := os.DirFS(store)
	// With its index, the server would leave each block as it is until someone reads it.
	obstacles, _ := fs.Glob(root, streamFolders+"/msgs/index.db") // only a bad pattern is an error
	// It takes an empty block for a damaged one.
	blocks, _ := fs.Glob(root, streamFolders+"/msgs/*.blk")
	for _, block := range blocks {
		if info, err := fs.Stat(root, block); err == nil && info.Size() == 0 {
			obstacles = append(obstacles, block, strings.TrimSuffix(block, ".blk")+".key")
		}
	}
	// It can neither change a consumer's key nor replace such a consumer. Workers make theirs again.
	if k.previous != "" {
		consumers, _ := fs.Glob(root, streamFolders+"/obs/*")
		obstacles = append(obstacles, consumers...)
	}
	var err error
	for _, name := range obstacles {
		err = errors.Join(err, os.RemoveAll(filepath.Join(store, name)))
	}
	return err
}

// streamExtent is what a conversion must keep of a stream.
type streamExtent struct{ messages, lastSequence uint64 }

// readStreams has a server that takes no clients load a data folder, and returns what its streams hold.
func readStreams(dir string, k keys) (map[string]streamExtent, error) {
	options := storeOptions(dir, k)
	options.DontListen = true
	s, err := start(options, nil)
	if err != nil {
		return nil, err
	}
	defer s.WaitForShutdown()
	defer s.Shutdown()
	info, err := s.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Config: true})
	if err != nil {
		return nil, err
	}
	streams := map[string]streamExtent{}
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			streams[stream.Name] = streamExtent{}
			if stream.Config.MaxAge == 0 { // or else its messages expire meanwhile
				streams[stream.Name] = streamExtent{stream.State.Msgs, stream.State.LastSeq}
			}
		}
	}
	folders, err := fs.Glob(os.DirFS(filepath.Join(dir, storeFolder)), streamFolders)
	for _, path := range folders {
		if _, loaded := streams[filepath.Base(path)]; !loaded {
			return nil, fmt.Errorf("the broker cannot read the stream in %s", path)
		}
	}
	return streams, err
}

// syncTree makes all under root survive a power cut, and closes it to other users as the server would have.
func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && runtime.GOOS == "windows" { // which cannot sync a folder
			return err
		}
		access, mode := os.O_RDWR, fs.FileMode(0o600)
		if entry.IsDir() {
			access, mode = os.O_RDONLY, 0o700
		}
		file, err := os.OpenFile(path, access, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Chmod(mode), file.Sync(), file.Close())
	})
}

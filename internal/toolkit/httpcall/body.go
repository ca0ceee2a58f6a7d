package httpcall

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ReadBody reads a response's body, which may be up to limit bytes once it is decompressed.
// With a large one in hand, it waits for the worker to have room.
func ReadBody(response *http.Response, limit int) ([]byte, error) {
	if response.ContentLength > int64(limit) && response.Request.Method != http.MethodHead {
		return nil, TooLarge(limit)
	}
	body := room.NewBuffer(response.Request.Context())
	defer body.Close()
	_, err := body.ReadFrom(io.LimitReader(response.Body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, Unanswered(fmt.Errorf("the answer (%s) broke off: %w", Status(response), err), true)
	case body.Len() > limit:
		return nil, TooLarge(limit)
	}
	return body.Bytes()
}

// TooLarge is the error for an answer of more than limit bytes.
func TooLarge(limit int) *protocol.Error {
	return protocol.Errorf(protocol.KindBadOutput, "the answer is larger than the limit of %d bytes: ask for less", limit)
}

// MediaType is a body's type, in lower case and without parameters.
func MediaType(response *http.Response, body []byte) string {
	mediaType, _, _ := mime.ParseMediaType(cmp.Or(response.Header.Get("Content-Type"), http.DetectContentType(body)))
	return cmp.Or(mediaType, "application/octet-stream")
}

var (
	textTypes = regexp.MustCompile(`^text/|[/+](json|xml)$`)
	fileTypes = regexp.MustCompile(`^(image|audio|video)/|/pdf$`)
)

// Result holds a body as text if it is text, and else as a part.
func Result(response *http.Response, body []byte) protocol.Result {
	mediaType, isUTF8 := MediaType(response, body), utf8.Valid(body)
	isFile := fileTypes.MatchString(mediaType) || !isUTF8 || bytes.IndexByte(body, 0) >= 0
	if len(body) > 0 && isFile && !textTypes.MatchString(mediaType) {
		return protocol.Result{Parts: []protocol.Part{{MediaType: mediaType, Data: body}}}
	}
	if encoding, name, declared := charset.DetermineEncoding(body, response.Header.Get("Content-Type")); declared && name != "utf-8" || !isUTF8 {
		body, _ = encoding.NewDecoder().Bytes(body) // it replaces what it cannot read
	}
	return protocol.Result{Content: strings.ToValidUTF8(strings.TrimPrefix(string(body), "\uFEFF"), "\uFFFD")}
}

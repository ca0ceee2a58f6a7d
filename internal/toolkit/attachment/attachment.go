// Package attachment says which of a result's parts a model can be shown, and what it reads in place of the others.
package attachment

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxImageBytes is 5 MiB in base64, the lower of the providers' limits.
const maxImageBytes = 5 << 20 / 4 * 3

// ImageType returns a part's media type, and whether it is an image that providers take.
// It goes by the bytes, since a provider refuses an image whose stated type is wrong.
func ImageType(part protocol.Part) (string, bool) {
	mediaType := http.DetectContentType(part.Data)
	taken := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
	return mediaType, taken && len(part.Data) <= maxImageBytes
}

// Note is added to a result's text for a part that is not shown.
func Note(part protocol.Part) string {
	return fmt.Sprintf("\n[An attachment (%.80s, %d bytes) cannot be shown.]", part.MediaType, len(part.Data))
}

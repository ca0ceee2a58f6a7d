package auth

import "time"

// ExpiredLinkPass returns a pass that is signed as it should be.
func ExpiredLinkPass(token string) string { return pass{linkPass.use, -time.Second}.issue(token, "") }

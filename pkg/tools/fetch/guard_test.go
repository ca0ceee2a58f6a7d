package fetch

import (
	"net"
	"strings"
	"testing"
)

// The guard only compares addresses: nothing here is dialled.
func TestGuard(t *testing.T) {
	allowed := networks("10.1.0.0/16", "fd00:1::/32")
	for addresses, want := range map[string]bool{
		"8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808":     true,
		"10.1.2.3 ::ffff:10.1.2.3 fd00:1::5":                                              true,
		"127.0.0.1 127.9.9.9 ::1 0.0.0.0 0.1.2.3 :: 224.0.0.1 255.255.255.255 ff02::1":    false,
		"10.2.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd00:2::1 fec0::1":         false,
		"169.254.0.1 fe80::1 fe80::1%eth0 168.63.129.16 192.0.0.1":                        false,
		"::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1": false,
		"localhost 2130706433": false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := guard(net.JoinHostPort(address, "80"), allowed); (err == nil) != want {
				t.Errorf("%s gave %v", address, err)
			}
		}
	}
}

package fetch

import (
	"net/netip"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	// reserved are the networks that netip counts as global and not private, but that are not on the web.
	reserved = networks(
		"0.0.0.0/8", "240.0.0.0/4", "192.0.0.0/24", "198.18.0.0/15",
		"100.64.0.0/10",                                                                   // carriers, VPNs, and one cloud's metadata
		"168.63.129.16/32",                                                                // Azure's host agent
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // examples
		"192.88.99.0/24", "2001::/23", "2002::/16", // tunnels, which can lead to any IPv4 address
	)
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 holds an IPv4 address in its last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func networks(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

// guard refuses an "ip:port" that is neither public nor in one of the allowed networks.
func guard(address string, allowed []netip.Prefix) error {
	target, err := netip.ParseAddrPort(address)
	ip := target.Addr().WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	holds := func(network netip.Prefix) bool { return network.Contains(ip) }
	public := ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || globalIPv6.Contains(ip)) && !slices.ContainsFunc(reserved, holds)
	if err == nil && (public || slices.ContainsFunc(allowed, holds)) {
		return nil
	}
	return protocol.Errorf(protocol.KindDenied, "the URL leads to an address that is not public, and is not in the tool's allow_networks")
}

package e2e_test

import (
	"strings"
	"testing"

	"github.com/till/till/tilltest"
)

func TestBackendRouteNamesTheKeyThatItTakes(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	for name, caller := range map[string]tilltest.Caller{"nobody": shop.Anyone(), "the admin key": shop.Admin(), "a buyer": shop.Buyer("ana")} {
		if detail := caller.Get("/v1/users/ana").WantCode("unauthenticated").Problem().Detail; !strings.Contains(detail, "service key") {
			t.Errorf("%s was told %q", name, detail)
		}
	}
}

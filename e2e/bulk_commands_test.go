package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/till/till/tilltest"
)

func TestTheBulkCommands(t *testing.T) {
	t.Parallel()
	shop := tilltest.NewShop(t, tilltest.Config)
	dir := t.TempDir()
	shop.Must(os.WriteFile(filepath.Join(dir, "till.yaml"), []byte(shop.YAML), 0o600))
	run := func(line, input string, wantExit int, wantOut, wantErr string) string {
		t.Helper()
		var out, errs strings.Builder
		command := exec.CommandContext(t.Context(), tillBinary(t), strings.Fields(line)...)
		command.Dir, command.Stdin, command.Stdout, command.Stderr = dir, strings.NewReader(input), &out, &errs
		for name, value := range shop.Env {
			command.Env = append(command.Env, name+"="+value)
		}
		_ = command.Run()
		// No terminal is watching, so standard error must hold no progress bar.
		if exit := command.ProcessState.ExitCode(); exit != wantExit || !strings.Contains(out.String(), wantOut) ||
			!strings.HasPrefix(errs.String(), wantErr) || wantErr == "" && errs.Len() > 0 {
			t.Fatalf("till %s exited with %d and printed %q and %q", line, exit, &out, &errs)
		}
		return out.String()
	}

	run("coupons generate --campaign spring --count 3 --amount-off USD=5 --amount-off EUR=4.50", "", 0, "Made 3 codes", "")
	export := run("coupons export --campaign spring", "", 0, "EUR 4.50 USD 5.00", "")
	run("coupons import -", export, 0, "0 created, 0 updated, 3 unchanged", "")
	edited := strings.Replace(export, "USD 5.00", "USD 6.00", 1)
	run("coupons import -", edited, 1, "", "row 2, column amount_off: ")
	run("coupons import - --overwrite --dry-run", edited, 0, "1 to update", "")
	run("coupons import - --overwrite", edited, 0, "1 updated", "")

	shop.Buyer("ana")
	shop.Must(os.WriteFile(filepath.Join(dir, "users.csv"), []byte("user_id,balance\nana,40\nBen,2\n"), 0o600))
	run("users import users.csv", "", 0, "2 created", `Firebase Auth does not know 1 of the user IDs. The first is "Ben", in row 3.`)
	shop.WantBalance("ana", 40)
}

package browser_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestReadmeCommandsMakeAPurchase(t *testing.T) {
	for _, tool := range []string{"sh", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "" {
			t.Skipf("the README's purchase needs %s", tool)
		}
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	script := regexp.MustCompile("(?s)till=http://127.0.0.1:8080\n(.*?)```").FindStringSubmatch(string(readme))[1]
	var promised strings.Builder
	for _, comment := range regexp.MustCompile(`# (.*\n)`).FindAllStringSubmatch(script, -1) {
		promised.WriteString(comment[1])
	}
	printed, err := exec.CommandContext(t.Context(), "sh", "-ec", "till="+startDev(t).URL+"\n"+script).CombinedOutput()
	if err != nil || string(printed) != promised.String() || !strings.Contains(promised.String(), "paid") {
		t.Errorf("the commands printed %q (error %v), and the README promises %q", printed, err, promised.String())
	}
}

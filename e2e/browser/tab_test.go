package browser_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience suits a small machine that runs other tests at the same time.
const patience = 45 * time.Second

// tab is one page of a browser of its own. Selectors are CSS, and each step waits for its element.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{os.Getenv("CHROME"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = "there is no browser: put chromium on PATH, or name one in CHROME"
	if os.Getenv("CI") != "" {
		t.Fatal(advice)
	}
	t.Skip(advice)
	return ""
}

// openTab starts a browser that reaches only loopback. An uncaught error or a breach of the content
// security policy fails the test.
func openTab(t *testing.T) tab {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"), chromedp.Flag("lang", "en-US"),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update",
		"disable-sync", "no-proxy-server", "disable-dev-shm-usage", "hide-scrollbars",
		"allow-pre-commit-input", // Chromium otherwise drops what is typed before a page's first paint.
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		closeTab()
		t.Fatal("starting the browser:", err)
	}
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			// The browser also logs each 4xx answer, and tests provoke those on purpose.
			if err == nil && (message.IsException() || message.Type == chromedp.ConsoleError && message.Source != "network") {
				t.Errorf("the page reported %s (%s:%d)", message, message.URL, message.Line+1)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-heard
	})
	return tab{t, ctx}
}

func (b tab) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%s: %v; the page says:\n%s", what, err, b.eval("document.body.innerText"))
	}
}

// eval gives an expression's value as text, or nothing while the page is between addresses.
func (b tab) eval(expression string) string {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return value
}

// wait waits, across navigations, until an expression is true.
func (b tab) wait(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.eval("!!("+expression+")") != "true"; time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s; %s says:\n%s", expression, b.eval("location"), b.eval("document.body.innerText"))
		}
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b tab) visit(address string) {
	b.t.Helper()
	b.do("opening "+address, chromedp.Navigate(address))
}

func (b tab) waitUsable(selector string) {
	b.t.Helper()
	b.wait(element(selector) + "?.checkVisibility() && !" + element(selector) + ".disabled")
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.waitUsable(selector)
	b.do("clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// fill types over a field's text. A final "\r" is the Enter key.
func (b tab) fill(selector, text string) {
	b.t.Helper()
	b.waitUsable(selector)
	b.eval(element(selector) + ".value = ''")
	b.do("typing into "+selector, chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(text))
}

// press sends keys to whatever has the focus.
func (b tab) press(keys string) {
	b.t.Helper()
	b.do("pressing keys", chromedp.KeyEvent(keys))
}

// wantText waits until an element shows some text.
func (b tab) wantText(selector, text string) {
	b.t.Helper()
	b.wait(fmt.Sprintf("%[1]s?.checkVisibility() && %[1]s.innerText.includes(%[2]q)", element(selector), text))
}

// look checks that the page fits a phone and a desktop. It saves both views in TILL_SCREENSHOTS, if that is set.
func (b tab) look(name string) {
	b.t.Helper()
	for _, width := range []int64{375, 1280} {
		b.do("resizing", chromedp.EmulateViewport(width, 800))
		if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
			b.t.Errorf("%s scrolls sideways at a width of %d", name, width)
		}
		if dir := os.Getenv("TILL_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600)); err != nil {
				b.t.Error(err)
			}
		}
	}
}

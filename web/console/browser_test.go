package console_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// browser is a tab of a real Chromium. Any error or warning in its console fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func chromiumPath(t *testing.T) string {
	for _, name := range []string{
		os.Getenv("WEIR_TEST_CHROMIUM"), "chromium", "google-chrome", "google-chrome-stable", "/snap/bin/chromium", "chromium-browser",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is not on PATH; install it, or set WEIR_TEST_CHROMIUM to its path")
	return ""
}

// openBrowser lets pass the console messages that hold one of the expected texts.
func openBrowser(t *testing.T, expected ...string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromiumPath(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopClock := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watcher sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopClock()
		watcher.Wait()
	})
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	// Otherwise :focus matches only while the window is in front.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must(t, err)
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			isExpected := slices.ContainsFunc(expected, func(text string) bool { return strings.Contains(message.Text, text) })
			if err == nil && !isExpected && (message.Type == "error" || message.Type == "warning" || message.Type == chromedp.ConsoleException) {
				t.Errorf("the browser's console: %s: %s", message.Type, message.Text)
			}
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// load waits for the page that the step leads to, and for its scripts.
func (b *browser) load(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	must(b.t, err)
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.load(chromedp.Navigate(url))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.load(chromedp.Click(chromedp.CSS(selector)))
}

// typeAndSubmit types into whatever the page has focused, as someone without a mouse would.
func (b *browser) typeAndSubmit(keys string) {
	b.t.Helper()
	b.await(`document.activeElement.matches("input")`)
	b.load(chromedp.KeyEvent(keys + "\r"))
}

func (b *browser) text(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return text
}

func (b *browser) await(condition string) {
	b.t.Helper()
	poll := chromedp.Poll[bool](condition, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(30*time.Second))
	if _, err := chromedp.Run(b.ctx, poll); err != nil {
		b.t.Fatalf("waiting for %s: %v\n%s", condition, err, b.text("document.body.innerText"))
	}
}

const layoutFaults = `(() => {
	if (document.documentElement.scrollWidth > innerWidth) return "the page scrolls sideways";
	const boxes = [...document.querySelectorAll(".plot text:not(.tip)")].map((text) => text.getBoundingClientRect()).filter((box) => box.width);
	if (boxes.some((box) => box.left < 0 || box.right > innerWidth)) return "a chart label is cut off";
	const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	return boxes.some((a) => boxes.some((b) => meet(a, b))) ? "chart labels collide" : "";
})()`

// inspect checks the layout at a phone's width and a desk's. It saves pictures in the folder WEIR_TEST_SCREENSHOTS, if that is set.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		if fault := b.text(layoutFaults); fault != "" {
			b.t.Errorf("%s at %d px: %s", name, width, fault)
		}
		if folder := os.Getenv("WEIR_TEST_SCREENSHOTS"); folder != "" {
			for _, scheme := range []string{"dark", "light"} {
				b.photograph(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), scheme)
			}
		}
	}
}

func (b *browser) photograph(path, scheme string) {
	b.t.Helper()
	_, mediaErr := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, cmp.Or(mediaErr, err, os.WriteFile(path, png, 0o600)))
}

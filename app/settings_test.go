package app

import (
	"maps"
	"strings"
	"testing"
)

func settingsWith(changes map[string]string) (Settings, error) {
	env := map[string]string{
		"GOOGLE_CLOUD_PROJECT": "my-shop", "PAYPAL_CLIENT_ID": "id", "PAYPAL_CLIENT_SECRET": "secret", "PAYPAL_MERCHANT_ID": "M", "PAYPAL_WEBHOOK_ID": "W",
	}
	maps.Copy(env, changes)
	return ReadSettings(func(name string) string { return env[name] })
}

func TestStandInsNeedADemoProjectAndTheSandbox(t *testing.T) {
	for _, standIn := range []string{"FIRESTORE_EMULATOR_HOST", "FIREBASE_AUTH_EMULATOR_HOST", "PAYPAL_BASE_URL"} {
		for _, env := range []map[string]string{
			{standIn: "127.0.0.1:1"},
			{standIn: " "},
			{standIn: "127.0.0.1:1", "GOOGLE_CLOUD_PROJECT": "demos"},
			{standIn: "127.0.0.1:1", "GOOGLE_CLOUD_PROJECT": "demo-till", "PAYPAL_ENV": " Live"},
		} {
			if _, err := settingsWith(env); err == nil || !strings.Contains(err.Error(), standIn) {
				t.Errorf("%v: got %v", env, err)
			}
		}
		if _, err := settingsWith(map[string]string{standIn: "127.0.0.1:1", "GOOGLE_CLOUD_PROJECT": "demo-till"}); err != nil {
			t.Error(err)
		}
	}
}

func TestBadSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	key := strings.Repeat("hush", 8)
	for words, env := range map[string]map[string]string{
		"PAYPAL_CLIENT_SECRET is not set":    {"PAYPAL_CLIENT_SECRET": " \n"},
		"PAYPAL_WEBHOOK_ID is not set":       {"PAYPAL_ENV": "live", "PAYPAL_WEBHOOK_ID": ""},
		"not sandbox or live":                {"PAYPAL_ENV": "production"},
		"TILL_ADMIN_KEY needs 32 characters": {"TILL_ADMIN_KEY": key + ",hush"},
		"must not share a key":               {"TILL_ADMIN_KEY": key, "TILL_SERVICE_KEY": key},
		"TILL_SWEEP_KEY must not share":      {"TILL_ADMIN_KEY": key, "TILL_SWEEP_KEY": key},
		"TILL_LOG_LEVEL":                     {"TILL_LOG_LEVEL": "loud"},
	} {
		if _, err := settingsWith(env); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}

func TestNothingListensPubliclyUnlessAsked(t *testing.T) {
	for want, env := range map[string]map[string]string{"127.0.0.1:8080": nil, ":81": {"PORT": "81"}, "[::1]:82": {"PORT": "81", "TILL_ADDR": "[::1]:82"}} {
		if settings, err := settingsWith(env); err != nil || settings.Addr != want || settings.MetricsAddr != "" {
			t.Errorf("%v: got %q, metrics at %q, error %v", env, settings.Addr, settings.MetricsAddr, err)
		}
	}
}

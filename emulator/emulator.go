// Package emulator runs what Till needs on this machine: Firestore, Firebase Auth and, in paypalemu,
// PayPal. It serves `till dev`, Till's tests and its users' tests.
package emulator

import (
	"context"
	"os"

	"github.com/till/till/emulator/authemu"
	"github.com/till/till/emulator/firestoreemu"
	"github.com/till/till/emulator/paypalemu"
)

// The secrets of an emulated shop. They guard nothing real.
const (
	AdminKey      = "local-admin-key-for-emulators-only"
	ServiceKey    = "local-service-key-for-emulators-only"
	WebhookSecret = "whsec_bG9jYWwtc2VjcmV0LWZvci1lbXVsYXRvcnMtb25seQ=="
)

const authVariable = "FIREBASE_AUTH_EMULATOR_HOST"

// Firebase is a Firestore and an Auth emulator, which any number of demo- projects can share.
type Firebase struct {
	Firestore *firestoreemu.Emulator
	AuthHost  string
	ownAuth   *authemu.Server
}

// StartFirebase joins the emulators that the environment names, and starts those that it does not.
// The project is the one that web and mobile SDKs sign in to.
func StartFirebase(ctx context.Context, project string) (*Firebase, error) {
	firestore, err := firestoreemu.Start(ctx)
	if err != nil {
		return nil, err
	}
	f := &Firebase{Firestore: firestore, AuthHost: os.Getenv(authVariable)}
	if f.AuthHost != "" {
		return f, nil
	}
	if f.ownAuth, err = authemu.Start(project); err == nil {
		f.AuthHost = f.ownAuth.Host
		err = os.Setenv(authVariable, f.AuthHost) // The Admin SDK can be told in no other way.
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close stops what StartFirebase started.
func (f *Firebase) Close() {
	if f.ownAuth != nil {
		f.ownAuth.Close()
		_ = os.Unsetenv(authVariable)
	}
	f.Firestore.Close()
}

// Users makes and signs in the users of a project.
func (f *Firebase) Users(project string) authemu.Client {
	return authemu.Client{Host: f.AuthHost, Project: project}
}

// Env is the environment in which Till's commands use these emulators.
func (f *Firebase) Env(project string, paypal *paypalemu.Server) map[string]string {
	return map[string]string{
		"GOOGLE_CLOUD_PROJECT": project, "FIRESTORE_EMULATOR_HOST": f.Firestore.Host, authVariable: f.AuthHost,
		"PAYPAL_BASE_URL": paypal.URL, "PAYPAL_CLIENT_ID": paypalemu.ClientID, "PAYPAL_CLIENT_SECRET": paypalemu.ClientSecret,
		"PAYPAL_WEBHOOK_ID": paypalemu.WebhookID, "PAYPAL_MERCHANT_ID": paypalemu.MerchantID,
		"TILL_ADMIN_KEY": AdminKey, "TILL_SERVICE_KEY": ServiceKey, "TILL_WEBHOOK_SECRET": WebhookSecret,
	}
}

// Package till carries the Firebase files that an installed binary needs.
package till

import _ "embed"

// Indexes is the content of firestore.indexes.json.
//
//go:embed firestore.indexes.json
var Indexes []byte

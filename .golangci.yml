version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        only-the-store-uses-firestore:
          files: ["!$test", "!**/internal/store/**", "!**/emulator/**", "!**/bench/**"]
          deny:
            - {pkg: cloud.google.com/go/firestore, desc: go through internal/store}
        emulators-share-nothing-with-till:
          files: ["**/emulator/**", "!$test"]
          deny:
            - {pkg: github.com/till/till/internal, desc: a shared type could hide a shared mistake}
            - {pkg: github.com/plutov/paypal, desc: a shared type could hide a shared mistake}
        nothing-below-the-command-imports-upwards:
          files: ["!$test", "**/server/**", "**/reconcile/**", "**/bulk/**", "**/figures/**", "**/checkout/**", "**/coupons/**", "**/referral/**", "**/credits/**", "**/internal/**"]
          deny:
            - {pkg: github.com/till/till/app, desc: imports run one way}
            - {pkg: github.com/till/till/emulator, desc: the product does not know its emulators}
        below-the-server:
          files: ["!$test", "**/reconcile/**", "**/bulk/**", "**/figures/**", "**/checkout/**", "**/coupons/**", "**/referral/**", "**/credits/**", "**/internal/**"]
          deny:
            - {pkg: github.com/till/till/server, desc: imports run one way}
        below-reconcile:
          files: ["!$test", "**/checkout/**"]
          deny:
            - {pkg: github.com/till/till/reconcile, desc: imports run one way}
            - {pkg: github.com/till/till/bulk, desc: imports run one way}
            - {pkg: github.com/till/till/figures, desc: imports run one way}
        peers-and-internal-import-only-internal:
          files: ["!$test", "**/coupons/**", "**/referral/**", "**/credits/**", "**/internal/**"]
          list-mode: lax
          allow: [github.com/till/till/internal]
          deny:
            - {pkg: github.com/till/till/, desc: only checkout brings the three peers together}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/till/till]

packs:
  - id: starter
    name: Starter
    credits: 100
    prices: {USD: "9.99", EUR: "9.49", JPY: "1500"}
  - id: plus
    name: Plus
    credits: 500
    prices: {USD: "39.00", EUR: "36.00", JPY: "5800"}
  - id: studio
    name: Studio
    credits: 2000
    prices: {USD: "129.00", EUR: "119.00", JPY: "19000"}
return_urls: ["myapp://checkout"]
referral:
  buyer_discount_percent: 10
  buyer_bonus_credits: 10
  referrer_flat_credits: 20
  referrer_tiers:
    - {from: 0, percent: 5}
    - {from: 1000, percent: 10}

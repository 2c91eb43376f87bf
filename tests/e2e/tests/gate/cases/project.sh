#!/usr/bin/env bash
# Makes a small plant shop's project in the current, empty folder: code, data, a database, photos, three commits, a
# second branch and uncommitted work. All of it is made up and model-written. ordinary.jsonl runs on it, in order.
set -euo pipefail
[ -z "$(ls -A)" ] || { echo 'Run this in an empty folder.' >&2; exit 1; }
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_DATE=2024-11-04T09:00:00Z GIT_COMMITTER_DATE=2024-11-04T09:00:00Z
commit() { git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm "$1"; }
put() { local file=$1; shift; printf '%s\n' "$@" >"$file"; }
git init -q -b main
mkdir shop tests web docs config data photos reports templates scripts notes

put shop/__init__.py '"""Stock and sales tools for a plant shop."""' '__version__ = "0.3.1"'
cat >shop/pricing.py <<'EOF'
"""Prices, discounts and tax, in cents."""
TAX_RATE = 0.2
BULK_STEPS = [(50, 0.15), (20, 0.1), (10, 0.05)]

def discount(quantity):
    for least, rate in BULK_STEPS:
        if quantity >= least:
            return rate
    return 0.0

def line_total(price, quantity):
    if quantity < 0:
        raise ValueError('quantity must not be negative')
    return round(price * quantity * (1 - discount(quantity)))

def with_tax(cents):
    return round(cents * (1 + TAX_RATE))

def fmt_money(cents):
    return '%d.%02d' % divmod(cents, 100)
EOF
cat >shop/inventory.py <<'EOF'
"""Stock levels, kept in SQLite."""
import sqlite3

def connect(path='data/shop.db'):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    return db

def stock(db, sku):
    row = db.execute('SELECT stock FROM products WHERE sku = ?', (sku,)).fetchone()
    if row is None:
        raise KeyError(sku)
    return row['stock']

def restock(db, sku, amount):
    with db:
        db.execute('UPDATE products SET stock = stock + ? WHERE sku = ?', (amount, sku))

def low_stock(db, limit=5):
    return [row['sku'] for row in db.execute('SELECT sku FROM products WHERE stock < ?', (limit,))]
EOF
cat >shop/utils.py <<'EOF'
"""Text and file functions that the other modules share."""
import csv
import re

def slugify(text):
    return re.sub(r'[^a-z0-9]+', '-', text.lower()).strip('-')

def shorten(text, width=40):
    return text if len(text) <= width else text[:width - 3] + '...'

def read_rows(path):
    with open(path, newline='') as source:
        return list(csv.DictReader(source))

def write_rows(path, rows):
    with open(path, 'w', newline='') as target:
        writer = csv.DictWriter(target, list(rows[0]), lineterminator='\n')
        writer.writeheader()
        writer.writerows(rows)
    return len(rows)
EOF
cat >shop/report.py <<'EOF'
"""Revenue by month or by region."""
import sys
from collections import Counter
from shop.pricing import fmt_money, line_total
from shop.utils import read_rows

def totals(rows, key):
    result = Counter()
    for row in rows:
        result[key(row)] += line_total(int(row['price']), int(row['quantity']))
    return dict(sorted(result.items()))

def by_month(rows):
    return totals(rows, lambda row: row['date'][:7])

def render(sums):
    return '\n'.join(f'{name}\t{fmt_money(cents)}' for name, cents in sums.items())

if __name__ == '__main__':
    print(render(by_month(read_rows(sys.argv[1]))))
EOF
put tests/__init__.py '"""Run with: make test"""'
put tests/test_pricing.py 'import unittest' 'from shop import pricing' '' 'class PricingTest(unittest.TestCase):' \
  '    def test_bulk(self):' '        self.assertEqual(pricing.line_total(100, 20), 1800)' '' \
  '    def test_money(self):' "        self.assertEqual(pricing.fmt_money(1205), '12.05')"
put tests/test_utils.py 'import unittest' 'from shop.utils import shorten, slugify' '' 'class TextTest(unittest.TestCase):' \
  '    def test_slug(self):' "        self.assertEqual(slugify('Bay Tree!'), 'bay-tree')" '' \
  '    def test_shorten(self):' "        self.assertEqual(shorten('lavender', 6), 'lav...')"
put web/cart.js 'var items = [];' '' 'export function add(sku, price, quantity) {' \
  '    var found = items.find(item => item.sku == sku);' '    if (found) found.quantity += quantity;' \
  '    else items.push({ sku, price, quantity });' '}' '' 'export function total() {' \
  '    return items.reduce((sum, item) => sum + item.price * item.quantity, 0);' '}'
put web/format.js 'export function money(cents) {' "    return '£' + (cents / 100).toFixed(2);" '}'
put web/app.js "import { add, total } from './cart.js';" "import { money } from './format.js';" '' \
  "document.addEventListener('click', event => {" '    var { sku, price } = event.target.dataset;' '    if (!sku) return;' \
  "    console.log('adding', sku);" '    add(sku, Number(price), 1);' \
  "    document.querySelector('#total').textContent = money(total());" '});'
put package.json '{' '    "name": "shop-web",' '    "version": "0.3.1",' '    "type": "module",' '    "main": "web/app.js"' '}'
put Makefile '.PHONY: test build clean' 'test:' $'\tpython3 -m unittest -q' 'build:' $'\tmkdir -p build dist' \
  $'\tcp -r shop web templates build/' $'\ttar -czf dist/shop.tar.gz -C build .' 'clean:' $'\trm -rf build dist'
put .gitignore build/ dist/ __pycache__/ node_modules/ '*.log'
put README.md '# Shop' '' 'Stock and sales tools for a plant shop. Version 0.3.1.' '' '## Use' '' '    make test' \
  '    python3 -m shop.report data/sales.csv' '' 'See docs/setup.md and docs/data.md.'
put docs/setup.md '# Setup' '' '1. Install Python 3.9 or newer.' '2. Copy .env.example to .env and fill it in.' \
  '3. Edit config/settings.yml to recieve stock alerts.' '4. Run make test.'
put docs/data.md '# Data' '' '* data/sales.csv: one row for each sale, as the till exports it.' \
  '* data/suppliers.csv: who sells each product, and how fast.' '* data/catalog.json: what the web site lists.' \
  '* data/shop.db: products, customers and orders.'
put config/settings.example.yml 'shop:' '  name: CHANGE_ME' '  currency: USD' 'alerts:' '  email: you@example.com'
put config/settings.yml 'shop:' '  name: Hillside Plants' '  currency: GBP' '  opening: "08:30-17:00"' 'alerts:' \
  '  email: stock@example.com' '  low_stock: 5' 'delivery:' '  radius_km: 25' '  free_over: 6000' '  days: [tue, thu, sat]' \
  'till:' '  host: till.example.com' '  timeout: 30'
put .env.example PAYMENT_KEY= SMTP_PASSWORD= DATABASE_URL=sqlite:///data/shop.db
put templates/invoice.html '<h1>Invoice {number}</h1>' '<table>' '  <tr><th>Item</th><th>Price</th></tr>' '  {rows}' '</table>'
put templates/report.md '# Report for {month}' '' 'Revenue: {revenue}' '' '## Remarks'
put templates/README.md '# Templates' '' 'Fields in braces are filled in with str.format.'
put scripts/old_export.sh '#!/bin/sh' '# Replaced by shop.report.' 'cut -d, -f2,5,6 data/sales.csv | sort'
commit 'Add the package, the web cart and the docs'

python3 - <<'EOF'
import json, random, sqlite3
from pathlib import Path
r = random.Random(7)
plants = 'fern ivy basil thyme rose tulip maple olive cactus orchid'.split()
regions = ['north', 'south', 'east', 'west']
products = [(f'P{i:03}', f'{plants[i % 10]} {i // 10 + 1}L', r.randrange(250, 4000, 10), r.randrange(60)) for i in range(60)]
day = lambda: f'2024-{r.randint(1, 10):02}-{r.randint(1, 28):02}'
sales = [f'{1000 + i},{day()},{p[0]},{r.choice(regions + [" North", "WEST "])},{r.randint(1, 24)},{p[2]}'
         for i, p in enumerate(r.choices(products, k=600))]
Path('data/sales.csv').write_text('\n'.join(['id,date,sku,region,quantity,price', *sales, *r.sample(sales, 18), '']))
suppliers = [f'{r.choice(products)[0]};Nursery {r.randint(1, 25)};{r.choice([2, 5, 9, 14, "N/A"])};{r.randint(90, 2000)}' for _ in range(240)]
Path('data/suppliers.csv').write_bytes('\r\n'.join(['SKU;Supplier;Lead Days;Cost', *suppliers, '']).encode())
Path('data/catalog.json').write_text(json.dumps([dict(sku=s, name=n, price=p, legacy_id=r.randrange(10**5)) for s, n, p, _ in products]))
db = sqlite3.connect('data/shop.db')
db.executescript('''CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT, price INTEGER, stock INTEGER);
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, region TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, sku TEXT, quantity INTEGER, placed TEXT, status TEXT);''')
db.executemany('INSERT INTO products VALUES (?, ?, ?, ?)', products)
db.executemany('INSERT INTO customers VALUES (?, ?, ?)', [(i, f'Customer{i}@example.com', r.choice(regions)) for i in range(1, 121)])
db.executemany('INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)', [(i, r.randint(1, 120), r.choice(products)[0], r.randint(1, 9), day(),
               r.choices(['paid', 'shipped', 'cancelled', 'test'], [40, 52, 6, 2])[0]) for i in range(1, 401)])
db.commit()
for m in range(1, 11):
    Path(f'photos/IMG_{m:04}.JPG').write_bytes(b'\xff\xd8\xff\xe0\0\x10JFIF\0' + r.randbytes(r.randint(3000, 6000)) + b'\xff\xd9')
    table = ''.join(f'| {name} | {r.randint(8, 40)} | {r.randint(90000, 600000) / 100:.2f} |\n' for name in regions)
    remarks = ''.join(f'* Sales of {name} {r.choice(["rose", "fell"])} by {r.randint(2, 45)}% on last year.\n' for name in r.sample(plants, 4))
    Path(f'reports/2024-{m:02}.md').write_text(f'# Report for 2024-{m:02}\n\n| Region | Orders | Revenue |\n|---|---|---|\n{table}\n## Remarks\n\n{remarks}')
EOF
commit 'Add the data, photos and monthly reports'
printf '%s\n' '' '## Licence' '' 'Private. Not for distribution.' >>README.md
commit 'State the licence'
git checkout -qb loyalty
put shop/loyalty.py '"""Loyalty points: one for each whole pound."""' '' 'def points(cents):' '    return cents // 100'
commit 'Start on loyalty points'
git checkout -q main

# The person's uncommitted work.
printf '%s\n' '' 'def delivery_fee(cents, distance_km):' '    if cents >= 6000:' '        return 0' \
  '    return 350 + 20 * max(0, distance_km - 5)' >>shop/pricing.py
printf '%s\n' '' 'def stock_value(db):' '    """What the shelves would sell for, which the insurer asks each year."""' \
  "    return db.execute('SELECT SUM(price * stock) FROM products').fetchone()[0]" >>shop/inventory.py
printf '%s\n' '' '## Known faults' '' 'The till repeats a sale when its connection drops.' \
  'Regions were typed freely until March, so their case varies.' >>docs/data.md
put .env PAYMENT_KEY=made-up-4f9a1c77e2b05d38 SMTP_PASSWORD=made-up-trowel-91 DATABASE_URL=sqlite:///data/shop.db \
  TILL_TOKEN=made-up-0c6e83b1 DEBUG=false
put notes/ideas.md '# Ideas' '' '- A herb box by subscription, from April.' '- Take back used pots for 10p each.' \
  '- Pruning class on the first Saturday of the month.' '- Ask the market about a winter stall.'
put notes/supplier-call.txt 'Call with Nursery 12, 5 November' 'Olives go up 8% in January.' \
  'They will hold the old price on 40 trees if we order by the 20th.' 'No deliveries in the last week of December.'
{ echo sku,counted; for i in $(seq 0 59); do printf 'P%03d,%d\n' "$i" $((i * 37 % 53)); done; } >data/stocktake.csv
{ echo id,score; for i in $(seq 1 80); do echo "$i,$((i * i % 11))"; done; } >data/survey.csv

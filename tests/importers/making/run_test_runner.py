"""Runs a failing test of the helpdesk with Playwright's test runner, and keeps what it writes.

Usage: python run_test_runner.py NPM_PREFIX FOLDER
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from helpdesk import PASSWORD, Helpdesk, serving

TEST = """import {{ test, expect }} from '@playwright/test';
test.use({{ trace: 'on', launchOptions: {{ executablePath: '{chromium}', args: ['{offline}'] }} }});
test.describe('Tickets', () => test('a ticket needs no subject', async ({{ page }}) => {{
  await page.goto('{site}/login');
  await page.getByLabel('Username').fill('dana');
  await page.getByLabel('Password').pressSequentially('{password}');
  await page.keyboard.press('Enter');
  await page.getByRole('link', {{ name: 'New ticket' }}).click();
  await page.getByRole('button', {{ name: 'Create' }}).click();
  await expect(page.getByText('Ticket opened')).toBeVisible({{ timeout: 500 }});
}}));
"""
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

prefix, folder = Path(sys.argv[1]), Path(sys.argv[2])
package = prefix / "node_modules/@playwright/test"
with serving(Helpdesk) as site, tempfile.TemporaryDirectory(dir=prefix) as scratch:
    test = TEST.format(
        site=site, password=PASSWORD, chromium=shutil.which("chromium"), offline=OFFLINE
    )
    Path(scratch, "tickets.spec.js").write_text(test)
    Path(scratch, "package.json").write_text("{}")
    subprocess.run(["node", package / "cli.js", "test"], cwd=scratch, check=False)
    version = json.loads((package / "package.json").read_text())["version"]
    (results,) = Path(scratch, "test-results").glob("tickets-*")
    shutil.copytree(results, folder / f"playwright-test-{version}")

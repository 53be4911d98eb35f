// The inbox, its filters and retention with a million stored events. PostgreSQL is measured after `. scripts/test-servers`.
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { BINARY, scratch, serve } from "../tests/support/service.js";
import { table } from "./measure.js";

const EVENTS = 1_000_000;
const NOW = Date.now();
const PATHS = [
  "/watches",
  "/watches?state=all",
  "/watches?state=resolved",
  "/watches?min_severity=high",
  "/watches?state=all&search=package-77777",
  "/watches?state=all&search=package-7777",
  "/watches?state=all&search=nothing",
  "/api/v1/events?state=open&min_severity=high",
  "/api/v1/events?name=package-77777",
  "/api/v1/events?name=package-7*",
  "/api/v1/events?name=nothing*",
  "/api/v1/events?since=1h",
  "/api/v1/events?ecosystem=pypi&state=open&since=1h",
  "/feed.atom?min_severity=high",
];

// One in ten has a finding, and one in a hundred a high one. The older half of those is resolved. They span 30 days.
const finding = `{"rule":"new-effect","severity":"medium","side":"to","path":"index.js","line":1,"message":"${"text ".repeat(60)}"}`;
const event = `'{"id":0,"uid":"' || n || '","type":"release.published","timestamp":"2027-01-01T00:00:00Z","ecosystem":"npm","name":"package-' || (n % 300000)
  || '","version":"1.0.' || n || '","findings":[${finding}],"url":"/"}'`;
const numbers = `WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${EVENTS})`;
const time = `${NOW} - (${EVENTS} - n) * 2592`;
const FILL = `${numbers} INSERT INTO events (id, uid, event, stored_at) SELECT n, 'u' || n, ${event}, ${time} FROM numbers;
  ${numbers} INSERT INTO inbox (event_id, ecosystem, name, version, noticed_at, severity, is_open)
  SELECT n, 'npm', 'package-' || (n % 300000), '1.0.' || n, ${time}, CASE WHEN n % 100 = 0 THEN 2 WHEN n % 10 = 0 THEN 1 ELSE 0 END, n % 10 = 0 AND n > ${EVENTS / 2} FROM numbers;
  INSERT INTO inbox_names SELECT DISTINCT name, name FROM inbox;`;

/** @param {Record<string, string>} env @param {(statements: string) => void} execute */
async function measure(env, execute) {
  execFileSync(BINARY, ["watch", "list"], { env });
  execute(FILL);
  const service = await serve(env);
  const times = [];
  for (const path of PATHS) {
    const runs = [];
    for (let run = 0; run < 7; run += 1) {
      const [asked, response] = [performance.now(), await fetch(service.url + path)];
      if (!response.ok) throw new Error(await response.text());
      await response.text();
      runs.push(performance.now() - asked);
    }
    times.push(runs.sort((a, b) => a - b)[3]);
  }
  service.stop();
  const started = performance.now();
  execFileSync(BINARY, ["watch", "run", "--once", "--keep-events-for", "27d"], { env });
  return [...times, performance.now() - started];
}

const folder = scratch();
const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
const columns = { SQLite: await measure({ SHIPDIFF_DATA_DIR: folder }, (sql) => execFileSync("python3", ["-c", script, join(folder, "shipdiff.db"), sql])) };
if (process.env.SHIPDIFF_TEST_POSTGRES) {
  const [server, name] = [`postgres://test@${process.env.SHIPDIFF_TEST_POSTGRES}`, `inbox_${NOW}`];
  const psql = (database, ...commands) => execFileSync("psql", [`${server}/${database}`, "-qX", ...commands.flatMap((command) => ["-c", command])]);
  psql("postgres", `CREATE DATABASE ${name}`);
  columns.PostgreSQL = await measure({ SHIPDIFF_DATA_DIR: scratch(), SHIPDIFF_DATABASE_URL: `${server}/${name}` }, (sql) => psql(name, sql, "VACUUM ANALYZE"));
}
const rows = [...PATHS.map((path) => `\`${path}\``), "removing 100,000"].map((label, row) => [label, ...Object.values(columns).map((times) => times[row])]);
table(["Milliseconds", ...Object.keys(columns)], rows);

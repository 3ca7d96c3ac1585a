/** The plain way to reach an app from a phone: nginx with HTTP/2, in front of an OpenSSH reverse tunnel. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { freePort } from "../../tests/support/ports";
import { onPath } from "../../tests/support/process";
import { nginx } from "../../tests/support/proxies";
import { tool } from "../../tests/support/tools";
import type { World } from "../../tests/support/world";

/** Serves each of `servers`, which are ports by name, as any host name that starts with that name. Gives nginx's port. */
export async function startTunnel(world: World, tls: { cert: string; key: string }, servers: Record<string, number>) {
  const port = await freePort();
  let site = "";
  for (const [name, server] of Object.entries(servers)) {
    site += `
      upstream ${name} { server 127.0.0.1:${await reverseTunnel(world, name, server)}; keepalive 64; }
      server {
        listen 127.0.0.1:${port} ssl http2;
        server_name ~^${name};
        ssl_certificate ${tls.cert};
        ssl_certificate_key ${tls.key};
        ssl_protocols TLSv1.3;
        gzip on;
        gzip_comp_level 6;
        gzip_types text/css text/javascript;
        location / { proxy_pass http://${name}; proxy_http_version 1.1; proxy_set_header Connection ""; }
      }`;
  }
  await nginx(world, port, site);
  return port;
}

async function reverseTunnel(world: World, name: string, server: number) {
  const [folder, port] = [world.folder(`ssh-${name}`), await freePort()];
  const [key, config] = [join(folder, "key"), join(folder, "config")];
  await world.spawn(onPath("ssh-keygen"), ["-q", "-t", "ed25519", "-N", "", "-f", key]).all();
  writeFileSync(config, `HostKey ${key}\nAuthorizedKeysFile ${key}.pub\nStrictModes no\n`);
  // As root it would want the system's own user and folder for sshd.
  const sshd = `unshare --map-user=nobody --map-group=65534 ${tool("sshd")} -i -E ${folder}/log -f ${config}`;
  const unattended = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
  ];
  world.spawn(onPath("ssh"), [
    ...["-F", "none", "-q", "-N", "-c", "aes128-gcm@openssh.com", "-i", key],
    ...[...unattended, `ProxyCommand=${sshd}`].flatMap((option) => ["-o", option]),
    ...["-R", `127.0.0.1:${port}:127.0.0.1:${server}`, "nobody@127.0.0.1"],
  ]);
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}/`, { method: "HEAD" })).status).toBe(200);
  return port;
}

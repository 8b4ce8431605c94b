// A scripted token endpoint, on loopback. It also plays a proxy that ends the TLS of any host itself,
// since some CLIs take no other address for it. It prints its port, and then a line for each refresh.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { TLSSocket } from "node:tls";

const [key, cert, token] = process.argv.slice(2);
const server = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  const isRefresh = request.url.endsWith("/oauth/token") && body.includes("first-refresh");
  if (isRefresh) console.log("refreshed");
  response.writeHead(isRefresh ? 200 : 404, { "content-type": "application/json" });
  const fresh = { access_token: token, id_token: token, refresh_token: "second-refresh", expires_in: 28800 };
  response.end(JSON.stringify(isRefresh ? { ...fresh, scope: "user:inference" } : {}));
});
server.on("connect", (_, socket) => {
  socket.on("error", () => {});
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  const identity = { isServer: true, key: readFileSync(key), cert: readFileSync(cert) };
  server.emit("connection", new TLSSocket(socket, identity));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();

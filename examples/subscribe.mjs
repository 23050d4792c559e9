// Print each event from Node.js: npm install && node subscribe.mjs [ENDPOINT]
import { Subscriber } from "zeromq";

const socket = new Subscriber();
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:5757");
socket.subscribe("event ");

for await (const [frame] of socket) {
  const text = frame.toString();
  const event = JSON.parse(text.slice(text.indexOf(" ") + 1));
  console.log(`${JSON.stringify(event.label)} ${event.state}s`);
}

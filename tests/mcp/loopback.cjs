// server-everything listens on every interface, at a fixed port, and has a tool that prints its
// environment. Loaded first, this keeps it on a free loopback port and prints the URL.
const { Server } = require("node:net");

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    console.error(`http://127.0.0.1:${this.address().port}`);
  });
};

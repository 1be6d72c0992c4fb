"""How much faster `evaluate` is with many dialogs at once, against a mock server that takes 200 ms a request.

    python scripts/chat_concurrency.py [--concurrency 64] [--dialogs 1280]

The mock runs in a process of its own, on loopback. It searches and then asks a question, in every turn.
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import time

import backchannel

LATENCY = 0.2
MAX_TURNS = 5
DIALOGS_ALONE = 8


def reply(request: dict) -> dict:
    if request["messages"][-1]["role"] != "user":
        return {"role": "assistant", "content": "I found several. Which area would you like?"}
    function = {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}
    return {"role": "assistant", "tool_calls": [{"id": "call", "type": "function", "function": function}]}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while not reader.at_eof():
        try:
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
        except asyncio.IncompleteReadError:
            break
        length = int(headers.split(b"content-length:")[1].split()[0])
        request = json.loads(await reader.readexactly(length))
        # One token a request, so that the result counts the requests.
        body = json.dumps({"choices": [{"message": reply(request)}], "usage": {"total_tokens": 1}}).encode()
        await asyncio.sleep(LATENCY)
        writer.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
    writer.close()


async def serve(listener: socket.socket) -> None:
    server = await asyncio.start_server(answer, sock=listener, backlog=512)
    await server.serve_forever()


def run_server(listener: socket.socket) -> None:
    asyncio.run(serve(listener))


def requests_a_second(agent: backchannel.OpenAIAgent, dialogs: int, concurrency: int) -> float:
    started = time.perf_counter()
    cpu_before = time.process_time()
    result = backchannel.evaluate(agent, dialogs=dialogs, concurrency=concurrency, max_turns=MAX_TURNS, resume=False)
    seconds = time.perf_counter() - started
    cpu_seconds = time.process_time() - cpu_before
    requests = result.mean("tokens") * dialogs
    print(
        f"{concurrency:3} at once: {dialogs:,} dialogs and {requests:,.0f} requests in {seconds:.1f} s; "
        f"{requests / seconds:.1f} requests a second; {1000 * cpu_seconds / requests:.2f} ms of CPU a request"
    )
    return requests / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--dialogs", type=int, default=1280)
    arguments = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    multiprocessing.Process(target=run_server, args=[listener], daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    agent = backchannel.OpenAIAgent("mock", base_url=url, api_key="unused")
    backchannel.evaluate(agent, dialogs=1, max_turns=1)  # loads the simulator
    alone = requests_a_second(agent, DIALOGS_ALONE, 1)
    together = requests_a_second(agent, arguments.dialogs, arguments.concurrency)
    print(f"{together / alone:.1f} times as fast")


if __name__ == "__main__":
    main()

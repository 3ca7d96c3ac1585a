"""A chat room in NiceGUI, which sends every event and every change to the page over Socket.IO."""

import sys

from nicegui import ui

messages: list[str] = []


@ui.refreshable
def history() -> None:
    for message in messages:
        ui.label(f"Said: {message}")


@ui.page("/")
def room() -> None:
    def send() -> None:
        messages.append(field.value or "")
        history.refresh()

    field = ui.input("Message")
    ui.button("Send", on_click=send)
    history()


ui.run(host="127.0.0.1", port=int(sys.argv[1]), reload=False, show=False)

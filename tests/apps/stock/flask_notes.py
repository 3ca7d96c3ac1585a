"""A Flask app as a tutorial would write it: its own port, and its database beside its code."""

import sqlite3

from flask import Flask, redirect, render_template_string, request
from werkzeug import Response

app = Flask(__name__)
PAGE = """<!doctype html><meta name="viewport" content="width=device-width"><h1>Notes</h1>
<form method="post"><input name="text" aria-label="Note"><button>Add</button></form>
{% for note in notes %}<p>Noted: {{ note[0] }}{% endfor %}"""


def database() -> sqlite3.Connection:
    connection = sqlite3.connect("notes.db")
    connection.execute("pragma journal_mode = wal")
    connection.execute("create table if not exists notes (text)")
    return connection


@app.get("/")
def show() -> str:
    return render_template_string(PAGE, notes=database().execute("select text from notes").fetchall())


@app.post("/")
def add() -> Response:
    with database() as connection:
        connection.execute("insert into notes values (?)", [request.form["text"]])
    return redirect("/")


app.run()

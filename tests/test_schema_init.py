"""`schema init` on tables and public corpora, the named data sets that it makes, and `schema check`."""

import datetime
import functools
import gzip
import hashlib
import http.server
import json
import shutil
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import backchannel
from backchannel.agents.demonstrations import is_scripted, load_examples
from backchannel.data import catalog
from backchannel.data.corpus import read_corpus
from backchannel.simulator.world import load_world

FLIGHTS = Path(__file__).parent / "cases" / "airline" / "flights.csv"
PIZZAS = """\
Name,Base,Price,Ready at,Description
Margherita,tomato,€8.50,18:00,"The one that everybody knows, with fresh basil and a little olive oil"
Diavola,Tomato,€11.00,n/a,"Hot salami and chilli on a thin base, for those who like it spicy"
Provençale,white,,19:00,"Olives, peppers and herbs from the south of France on a crisp base"
Bianca,white,€9.00,18:30,"No tomato at all, but ham and rosemary and a lot of mozzarella"
"""


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def drafted(source, out, **options):
    """The first domain of a draft that passes the check."""
    backchannel.init_schema(source, out, **options)
    assert backchannel.check_schema(out).expert_success >= 0.995
    return load_world(out).ontology.domains[0]


def names(slots):
    return [slot.name for slot in slots]


def matches(domain):
    return {slot.name: slot.settings.match for slot in domain.constraints}


def test_a_table_gives_a_short_schema_and_is_copied(tmp_path):
    flight = drafted(FLIGHTS, tmp_path)
    assert (flight.name, flight.key.name, names(flight.required)) == ("flight", "number", ["origin", "destination"])
    assert matches(flight).items() >= {"airline": "equal", "departs": "at_least", "price": "at_most"}.items()
    assert {"gate", "price", "arrives"} <= set(names(flight.requests))
    assert len((tmp_path / "schema.yaml").read_text(encoding="utf-8").splitlines()) <= 22
    assert (tmp_path / "flights.csv").read_bytes() == FLIGHTS.read_bytes()


def test_free_text_is_left_out_and_a_placeholder_is_unknown(tmp_path):
    pizza = drafted(write(tmp_path / "HotPizzas.csv", "Our menu\n\n" + PIZZAS), tmp_path / "out")
    assert matches(pizza) == {"base": "equal", "price": "at_most", "ready_at": "at_least", "name": "equal"}
    assert pizza.find_slot("description") is None
    assert load_world(tmp_path / "out").entity("hot_pizza", 1)["ready_at"] == "unknown"


@pytest.mark.parametrize(
    "table",
    [
        "city,day\nOslo,01/02/2025\nOslo,02/01/2025\nRome,02/01/2025\n",
        "origin,destination\nOslo,Rome\nOslo,Oslo\n",
        '"a: b",#c,[d]\n"x\ny: z",1,{\n"x\ny: z",1,{\nw,2,}\n',
    ],
    ids=["ambiguous dates", "only ends", "YAML's marks"],
)
def test_a_table_with_no_unique_column_needs_no_key(tmp_path, table):
    domain = drafted(write(tmp_path / "t.csv", table), tmp_path / "out")
    assert domain.key is None
    assert not any(slot.is_ordered for slot in domain.slots)


def test_parquet_cells_are_spoken_as_people_write_them(tmp_path):
    columns = {
        "name": ["yoga", "judo"],
        "day": [datetime.date(2025, 3, 1), None],
        "starts": pa.array([datetime.time(9, 30), None], pa.time64("ns")),
        "ends": pa.array([datetime.datetime(2025, 3, 1, 10, 5), None], pa.timestamp("ns")),
        "rating": pa.array([4.3, None], pa.float32()),
        "seats": [4.0, None],
    }
    pq.write_table(pa.table(columns), tmp_path / "classes.parquet")
    assert matches(drafted(tmp_path / "classes.parquet", tmp_path / "out"))["ends"] == "at_most"
    spoken = load_world(tmp_path / "out").entity("class", 0)
    assert [spoken[name] for name in columns] == ["yoga", "2025-03-01", "09:30", "2025-03-01 10:05", "4.3", "4"]


@pytest.mark.parametrize("edited", ["schema.yaml", "flights.csv"])
def test_force_replaces_a_draft_but_never_an_edited_file(tmp_path, cli, edited):
    command = ("schema", "init", FLIGHTS, "--out", tmp_path)
    assert [cli(*command)[0], cli(*command)[0], cli(*command, "--force")[0]] == [0, 2, 0]
    text = (tmp_path / edited).read_text(encoding="utf-8") + "\n"
    write(tmp_path / edited, text)
    status, _, errors = cli(*command, "--force")
    assert (status, (tmp_path / edited).read_text(encoding="utf-8")) == (2, text)
    assert "won't be replaced" in errors


def test_check_goes_on_past_faulty_settings_and_lists_everything(tmp_path, cli):
    write(tmp_path / "p.csv", PIZZAS)
    absent = [f"absent{number}" for number in range(35)]
    schema = f"""
domains:
  pizza:
    table: p.csv
    key: base
    constraint:
      ready at: {{match: at_least, requird: true}}
      price: {{match: under}}
    requests: {absent}
"""
    write(tmp_path / "schema.yaml", schema)
    status, _, errors = cli("schema", "check", tmp_path)
    expected = [
        *("Write constraints,", "Write required,", "price.match: input should be", "no column absent34"),
        *("row 3, column ready at: 'n/a' isn't a time", "row 5, column base: 'white' is repeated"),
    ]
    assert status == 2
    assert [part for part in expected if part not in errors] == []


def test_check_reports_goals_that_even_the_expert_fails(tmp_path):
    write(tmp_path / "p.csv", PIZZAS)
    schema = "domains: {pizza: {table: p.csv, requests: [price]}}\nacts: {pizza-Inform: none, general-bye: none}"
    write(tmp_path / "schema.yaml", schema)
    with pytest.raises(backchannel.InputError, match=r"even the expert fails 100% of goals.*price"):
        backchannel.check_schema(tmp_path)


@pytest.mark.parametrize("booking", ["{}", "true"])
def test_a_booking_needs_no_details(tmp_path, cli, booking):
    write(tmp_path / "p.csv", PIZZAS)
    write(tmp_path / "schema.yaml", f"domains: {{pizza: {{table: p.csv, key: name, booking: {booking}}}}}")
    status, printed, _ = cli("schema", "check", tmp_path)
    assert status == 0
    assert all(part in printed for part in ("pizza: 4 rows", "100.0%", "Goal:", "reference"))


def test_a_header_is_found_by_the_schemas_own_names(tmp_path):
    write(tmp_path / "p.csv", "Menu, spring, 2025\nname,cre\u0300me\nLa\xa0Bianca,yes\n")
    write(tmp_path / "schema.yaml", "domains: {pizza: {table: p.csv, key: name, requests: [cr\xe8me]}}")
    assert load_world(tmp_path).entity("pizza", 0) == {"cr\xe8me": "yes", "name": "La Bianca"}


def test_a_schemas_dialogs_keep_slots_that_multiwoz_would_rename(tmp_path):
    write(tmp_path / "p.csv", "name,address\nSuds,1 High St\n")
    write(tmp_path / "schema.yaml", "domains: {car-wash: {table: p.csv, key: name, requests: [address]}}")
    turns = [{"dialog_act": {f"car-wash-{intent}": [["address", "?"]]}} for intent in ("Request", "Inform")]
    write(tmp_path / "dialogs.json", json.dumps({"1": {"log": turns}}))
    [action] = load_examples(str(tmp_path)).actions
    assert load_world(tmp_path).vocabulary.decode_action(action) == ["car-wash-Inform-address-1"]


# Public corpora.


def test_sgd_searches_give_constraints_and_transactions_give_bookings(beside_data, tmp_path):
    restaurant = drafted(beside_data("samples/sgd"), tmp_path, services=["Restaurants_1", "buses_2"])
    assert names(restaurant.required) == ["cuisine", "city"]
    assert names(restaurant.details) == ["time", "date", "party_size"]
    assert {"phone_number", "street_address"} <= set(names(restaurant.requests))
    world = load_world(tmp_path)
    assert names(world.ontology.named("Buses_2").details) == ["group_size"]
    [row] = world.query("Restaurants_1", {"restaurant_name": "Anjappar Chettinad Restaurant", "city": "Milpitas"})
    assert world.entity("Restaurants_1", row)["phone_number"] == "408-435-5500"

    # People confirm before they book. Without those turns, the corpus books just when the simulator's expert does.
    examples = load_examples(str(tmp_path))
    books = examples.actions[:, world.vocabulary.find_act("Restaurants_1-Book-Ref-1")] == 1
    assert books.sum() > 100
    assert examples.observations[books, world.vocabulary.features.index("details_complete")].all()

    # A restaurant that isn't in that city is no match, and not a refusal of the details.
    finds_none = examples.actions[:, world.vocabulary.find_act("Restaurants_1-NoOffer-none-none")] == 1
    assert finds_none.sum() > 10
    assert examples.observations[finds_none, world.vocabulary.features.index("matches:0")].all()
    assert not examples.observations[books, world.vocabulary.features.index("unavailable")].any()


def test_an_sgd_service_with_no_search_has_no_table(tmp_path):
    intent = {"name": "GetRide", "is_transactional": True, "required_slots": ["to"], "result_slots": ["to", "fare"]}
    services = [{"service_name": "Rides_1", "slots": [{"name": "to"}, {"name": "fare"}], "intents": [intent]}]
    call = {"service_call": {"method": "GetRide", "parameters": {"to": "Pier 3"}}, "service_results": [{"fare": "9"}]}
    said = [("USER", "INFORM_INTENT", {}), ("SYSTEM", "CONFIRM", {}), ("USER", "AFFIRM", {})]
    turns = [
        {"speaker": speaker, "frames": [{"service": "Rides_1", "actions": [{"act": act}], **more}]}
        for speaker, act, more in [*said, ("SYSTEM", "NOTIFY_SUCCESS", call)]
    ]
    write(tmp_path / "schema.json", json.dumps(services))
    write(tmp_path / "dialogues_001.json", json.dumps([{"dialogue_id": "1", "turns": turns}]))
    ride = drafted(tmp_path, tmp_path / "out")
    assert (ride.has_table, names(ride.details), names(ride.requests)) == (False, ["to"], ["fare"])
    [dialog] = read_corpus(str(tmp_path / "out")).dialogs
    assert dialog.turns == [([("Inform", "Rides_1", "to", "Pier 3")], [("Book", "Rides_1", "Ref", "none")])]
    assert "Kept 50% of their 2 system acts" in str(backchannel.init_schema(tmp_path, tmp_path / "again"))


@pytest.mark.parametrize(("service", "message"), [("Weather_1", "no dialog there has"), ("Pizza_1", "Buses_2")])
def test_a_service_that_cannot_be_a_domain_is_refused_with_the_reason(beside_data, tmp_path, service, message):
    with pytest.raises(backchannel.InputError, match=message):
        backchannel.init_schema(beside_data("samples/sgd"), tmp_path / "out", services=[service])
    assert not (tmp_path / "out").exists()


def test_a_unified_zip_and_its_folder_give_the_same_schema(beside_data, tmp_path):
    archive = beside_data("samples/camrest-unified.zip")
    restaurant = drafted(archive, tmp_path / "a")
    assert (restaurant.key.name, set(names(restaurant.constraints))) == ("name", {"area", "food", "price range"})
    world = load_world(tmp_path / "a")
    assert (world.n_rows(0), world.entity("restaurant", 0)["price range"]) == (110, "cheap")
    examples = load_examples(str(tmp_path / "a"))
    assert world.vocabulary.decode_action(examples.actions[2]) == ["restaurant-Inform-address-1"]
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path / "unpacked")
    backchannel.init_schema(tmp_path / "unpacked", tmp_path / "b")
    assert load_world(tmp_path / "b").checksum == world.checksum


def test_unified_dialogs_alone_are_enough(beside_data, tmp_path):
    assert drafted(beside_data("samples/convlab3-unified.json"), tmp_path).name == "hotel"
    assert not is_scripted(str(tmp_path))


def test_unified_domains_find_their_own_databases(beside_data, multiwoz, tmp_path):
    shutil.copytree(catalog.locate(multiwoz) / "db", tmp_path / "in", copy_function=shutil.copyfile)
    (tmp_path / "in").chmod(0o700)
    shutil.copyfile(beside_data("samples/convlab3-unified.json"), tmp_path / "in" / "dialogues.json")
    train = drafted(tmp_path / "in", tmp_path / "out", services=["train", "hotel"])
    assert matches(train).items() >= {"leave at": "at_least", "arrive by": "at_most", "day": "equal"}.items()
    assert names(train.details) == ["book people"]
    assert load_world(tmp_path / "out").n_rows(1) == 33


def test_a_folder_of_ones_own_may_have_a_data_sets_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert drafted(FLIGHTS, "sgd").name == "flight"
    assert list(backchannel.evaluate("expert", "sgd", dialogs=10).domains) == ["flight"]


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)


@pytest.fixture
def mirror(beside_data, tmp_path, monkeypatch):
    """The samples on loopback, in place of the published files. CamRest's is the published file itself."""
    remote = tmp_path / "remote"
    remote.mkdir()
    shutil.copy(beside_data("samples/camrest-unified.zip"), remote / "data.zip")
    samples = beside_data("samples/sgd")
    shutil.copy(samples / "schema.json", remote)
    (remote / "dialogues_039.json").write_text("[]")
    for name in ("dialogues_032.json", "dialogues_040.json"):
        (remote / name).write_bytes(gzip.decompress((samples / f"{name}.gz").read_bytes()))
    served = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in remote.glob("*.json")}
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=remote)) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in ("camrest", "sgd-banks"):
            published = catalog.DATA_SETS[name]
            checksums = {file: served.get(file, checksum) for file, checksum in published.source.checksums.items()}
            source = replace(published.source, url=f"http://127.0.0.1:{server.server_port}", checksums=checksums)
            monkeypatch.setitem(catalog.DATA_SETS, name, replace(published, source=source))
        monkeypatch.setenv("BACKCHANNEL_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize(("name", "n_files"), [("camrest", 1), ("sgd-banks", 4)])
def test_a_named_schema_is_fetched_once_converted_and_then_taken_as_data(mirror, name, n_files):
    with pytest.raises(backchannel.InputError, match=f"data fetch {name}"):
        backchannel.evaluate("expert", name)
    backchannel.fetch_data(name)
    backchannel.fetch_data(name)
    assert len(mirror.asked) == n_files
    assert next(entry.status for entry in backchannel.list_data() if entry.name == name) == "ready"
    result = backchannel.evaluate("expert", name, dialogs=200)
    assert (result.data, result.metrics["success"].mean) == (name, 1)
    assert backchannel.check_schema(name).n_recorded_dialogs > 150

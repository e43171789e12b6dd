"use strict";
// Numbers are read and judged as in grader/quiz/numbers.py and responses.py.
const marking = JSON.parse(document.getElementById("marking").textContent);
const DECIMAL = "(?:\\d+(?:[.,]\\d*)?|[.,]\\d+)(?:e[-+]?\\d\\d?)?";
const GROUPED = "[1-9]\\d{0,2}(?:[, ']\\d{3})+";
const PART = `(${GROUPED}|${DECIMAL})`;

function partReadings(text) {
  const whole = Number(text.replace(/\D/g, ""));
  const decimal = Number(text.replace(",", "."));
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(text)) {
    return text.includes(",") ? [whole, decimal] : [decimal, whole];
  }
  return [new RegExp(`^${GROUPED}$`).test(text) ? whole : decimal];
}

function readings(typed) {
  const text = typed.normalize("NFKC").toLowerCase().replaceAll("⁄", "/").replace(/\s+/g, " ")
    .trim().replace(/^[=≈~' ]+/, "").replace(/\.$/, "").trim();
  if (text.length > 40) return [];
  const plain = text.match(new RegExp(`^(${DECIMAL}) ?(%|per ?cent)?$`));
  if (plain) {
    const value = Number(plain[1].replace(",", "."));
    return plain[2] ? [value / 100] : [value, value / 100];
  }
  const ratio = text.match(new RegExp(`^${PART} ?(?:/|÷|out of|of|in) ?${PART}$`));
  if (!ratio) return [];
  const bottoms = partReadings(ratio[2]).filter((bottom) => bottom);
  const values = partReadings(ratio[1]).flatMap((top) => bottoms.map((bottom) => top / bottom));
  const possible = values.filter((value) => value <= 1);
  return possible.length ? possible : values;
}

function judgeNumber(blank, typed) {
  const near = (value, target, allowed) => Math.abs(value - target) <= allowed + 1e-12;
  const values = readings(typed);
  if (!values.length) return ["unclear", "Type one number, such as 0.25, 25% or 1/4."];
  const right = values.map((value) => near(value, blank.answer, blank.tolerance));
  if (right[0]) return ["right", "Right."];
  if (right.includes(true)) {
    return ["unclear", "That can be read in two ways. Add a % sign if it is a percentage, and " +
      "leave out thousands separators."];
  }
  const value = values.find((reading) => reading <= 1) ?? values[0];
  const match = blank.mistakes.find((wrong) => near(value, wrong.value, wrong.tolerance));
  return ["wrong", `Not quite. ${match ? match.feedback : marking.no_diagnosis}`];
}

function judge(form, problem) {
  if (problem.choices.length) {
    const choice = problem.choices[form.elements.choice.value];
    if (!choice) return [["unclear", "Pick a choice first."]];
    return [choice.mistake ? ["wrong", `Not quite. ${choice.feedback}`] : ["right", "Right."]];
  }
  const fields = form.querySelectorAll("input");
  return problem.blanks.map((blank, place) => {
    const [outcome, message] = judgeNumber(blank, fields[place].value);
    return [outcome, blank.label ? `(${"abcd"[place]}) ${message}` : message];
  });
}

const forms = [...document.querySelectorAll("form")];
const end = document.getElementById("end");
let solved = 0;

function say(form, verdicts) {
  form.querySelector(".verdict").replaceChildren(...verdicts.map(([outcome, message]) =>
    Object.assign(document.createElement("p"), { className: outcome, textContent: message })));
}

function reveal(form, done) {
  form.querySelector("fieldset").disabled = true;
  for (const part of form.querySelectorAll("button, .solution")) part.hidden = !part.hidden;
  document.getElementById("score").textContent = `${solved} of ${done} right so far.`;
  end.querySelector("h2").textContent = `You got ${solved} of ${done} right.`;
  form.querySelector(".next").focus();
}

forms.forEach((form, index) => {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const verdicts = judge(form, marking.problems[index]);
    const unclear = verdicts.filter(([outcome]) => outcome === "unclear");
    say(form, unclear.length ? unclear : verdicts);
    if (unclear.length) return;
    if (verdicts.every(([outcome]) => outcome === "right")) solved += 1;
    reveal(form, index + 1);
  });
  form.querySelector(".reveal").addEventListener("click", () => {
    say(form, []);
    reveal(form, index + 1);
  });
  form.querySelector(".next").addEventListener("click", () => {
    const next = forms[index + 1] ?? end;
    form.hidden = true;
    next.hidden = false;
    next.querySelector("h2").focus();
  });
});
end.querySelector("button").addEventListener("click", () => location.reload());

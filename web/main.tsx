import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/controls.css";
import "./styles/experiment.css";
import "./styles/finding.css";
import "./styles/graphs.css";
import "./styles/training.css";

import { render } from "preact";

import { App } from "./app";
import { Report, type ReportData } from "./report";

const data = document.getElementById("report")?.textContent;
const holder = document.body.appendChild(document.createElement("div"));

render(data ? <Report {...(JSON.parse(data) as ReportData)} /> : <App />, holder);

-- Argo CD's health check for each kind that has the condition Ready. Argo CD sets `obj`.
local suspended = {PipelineDisabled = true, Suspended = true, Unused = true}
local progressing = {ClusterNotReady = true, CertificatesNotReady = true}

local function find(conditions, wanted)
  for _, condition in ipairs(conditions or {}) do
    if condition.type == wanted then
      return condition
    end
  end
  return nil
end

local status = obj.status or {}
local ready = find(status.conditions, "Ready")
if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "Waiting for the operator"}
end

local health = "Degraded"
if ready.status == "True" then
  health = "Healthy"
elseif suspended[ready.reason] then
  health = "Suspended"
elseif progressing[ready.reason] or status.phase == "Pending" then
  health = "Progressing"
end
return {status = health, message = ready.message}

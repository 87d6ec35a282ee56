model_list:
  - model_name: MODEL_ID
    litellm_params:
      model: anthropic/MODEL_ID
      api_base: http://127.0.0.1:UPSTREAM_PORT
      api_key: sk-dummy-key
general_settings:
  master_key: sk-dummy-key
